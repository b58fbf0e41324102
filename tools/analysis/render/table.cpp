// Cells and tables as text.
#include <fmt/format.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <analysis/table.hpp>
#include <array>
#include <base/printable.hpp>
#include <cmath>
#include <numeric>
#include <span>

#include "render/short_names.hpp"

namespace keel::analysis {
namespace {

constexpr size_t column_spacing = 2;
constexpr size_t narrowest_name = 28;

std::string grouped(uint64_t number) {
    std::string digits = std::to_string(number);
    for (size_t at = digits.size(); at > 3;) digits.insert(at -= 3, 1, ',');
    return digits;
}

std::string scaled(double value, double step, std::span<const char* const> units) {
    size_t unit = 0;
    for (; std::abs(value) >= 999.5 && unit + 1 < units.size(); ++unit) value /= step;
    const int decimals = unit == 0 || std::abs(value) >= 99.95 ? 0
                         : std::abs(value) >= 9.995            ? 1
                                                               : 2;
    return fmt::format("{:.{}f} {}", value, decimals, units[unit]);
}

bool is_text(Unit unit) { return unit == Unit::text || unit == Unit::name; }

}  // namespace

std::string format_cell(const Cell& cell, Unit unit) {
    if (const auto* text = std::get_if<std::string>(&cell)) return printable(*text);
    if (std::holds_alternative<std::monostate>(cell)) return "-";
    const auto* integer = std::get_if<uint64_t>(&cell);
    const double value =
        integer != nullptr ? static_cast<double>(*integer) : std::get<double>(cell);
    switch (unit) {
        case Unit::ns:
            return scaled(value, 1000, std::array{"ns", "us", "ms", "s"});
        case Unit::bytes:
            return scaled(value, 1024, std::array{"B", "KiB", "MiB", "GiB", "TiB"});
        case Unit::fraction:
            return fmt::format("{:.1f}%", 100 * value);
        case Unit::text:
        case Unit::name:
            return integer != nullptr ? std::to_string(*integer) : fmt::format("{}", value);
        default:
            if (integer != nullptr) return grouped(*integer);
            return value >= 9999.5 && value < 1e18
                       ? grouped(static_cast<uint64_t>(std::llround(value)))
                       : fmt::format("{:.4g}", value);
    }
}

std::string printable(const std::string& text) { return base::printable(text); }

size_t terminal_width(int fd) {
    constexpr size_t log_file_width = 132;
    winsize size{};
    return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : log_file_width;
}

std::string format_table(const Table& table, size_t width, size_t max_rows) {
    return format_table(table, width, max_rows, ShortNames());
}

std::string format_table(const Table& table, size_t width, size_t max_rows, ShortNames names) {
    struct Shown {
        Unit unit;
        std::vector<std::string> cells;
        size_t width;
    };
    const size_t rows = std::min(max_rows, table.rows.size());
    std::vector<Shown> columns;
    size_t total = 0;
    for (size_t c = 0; c < table.columns.size(); ++c) {
        const Column& column = table.columns[c];
        if (column.title.empty()) continue;
        Shown& shown = columns.emplace_back(Shown{column.unit, {printable(column.title)}, 0});
        for (size_t r = 0; r < rows; ++r) {
            shown.cells.push_back(format_cell(table.rows[r].at(c), column.unit));
            if (column.unit == Unit::name) names.add(shown.cells.back());
        }
        for (const std::string& cell : shown.cells)
            shown.width = std::max(shown.width, width_of(cell));
        total += column_spacing + shown.width;
    }
    for (; total > width; --total) {  // the widest name gives way
        Shown* widest = nullptr;
        for (Shown& column : columns)
            if (column.unit == Unit::name &&
                column.width > (widest ? widest->width : narrowest_name))
                widest = &column;
        if (widest == nullptr) break;
        --widest->width;
    }
    for (Shown& column : columns) {
        const size_t room = column.width;
        for (std::string& cell : column.cells) {
            cell = names.to_fit(cell, room);
            column.width = std::max(column.width, width_of(cell));  // a file and line stay whole
        }
    }

    std::string text = table.title.empty() ? "" : printable(table.title) + "\n";
    for (size_t r = 0; r <= rows; ++r) {
        std::string line;
        for (const Shown& column : columns) {
            const std::string& cell = column.cells[r];
            const std::string padding(column.width - width_of(cell), ' ');
            line += std::string(column_spacing, ' ') +
                    (is_text(column.unit) ? cell + padding : padding + cell);
        }
        text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    }
    if (rows < table.rows.size())
        text += fmt::format("  and {} more\n", grouped(table.rows.size() - rows));
    if (!table.footer.empty()) text += "  " + printable(table.footer) + "\n";
    return text;
}

}  // namespace keel::analysis
