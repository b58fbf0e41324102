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

#include "render/kernel_gist.hpp"

namespace keel::analysis {
namespace {

constexpr size_t gap = 2;
constexpr size_t narrowest_name = 28;

std::string grouped(uint64_t number) {
    std::string digits = std::to_string(number);
    for (size_t at = digits.size(); at > 3;) digits.insert(at -= 3, ",");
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

bool starts_character(char byte) { return (byte & 0xc0) != 0x80; }

size_t width_of(std::string_view text) {
    return static_cast<size_t>(std::count_if(text.begin(), text.end(), starts_character));
}

/// Where the character with this index starts.
size_t offset_of(std::string_view text, size_t characters) {
    size_t at = 0;
    while (at < text.size() && (!starts_character(text[at]) || characters-- > 0)) ++at;
    return at;
}

/// "f<A<B>, C>" becomes "f<...>" for `kept_depth` 0, and "f<A<...>, C>" for 1.
std::string without_templates(const std::string& name, int kept_depth) {
    std::string text;
    int depth = 0;
    for (const char c : name) {
        if (c == '>' && depth > 0 && --depth == kept_depth) text += "...";
        if (depth <= kept_depth) text += c;
        if (c == '<') ++depth;
    }
    return depth == 0 ? text : name;
}

bool is_text(Unit unit) { return unit == Unit::text || unit == Unit::name; }

}  // namespace

std::string shortened(std::string name, size_t width) {
    const std::string whole = name;
    for (int depth = 2; depth >= 1 && width_of(name) > width; --depth)
        name = without_templates(name, depth);
    if (width_of(name) > width) name = kernel_gist(whole);
    if (width_of(name) > width) name = without_templates(name, 0);
    if (width_of(name) > width && name.starts_with("void ")) name.erase(0, 5);
    if (width_of(name) <= width) return name;
    const bool ends_in_place = name.size() > 2 && name.back() == ')' &&
                               std::isdigit(static_cast<unsigned char>(name[name.size() - 2])) != 0;
    const size_t tail = (width - 3) * (ends_in_place ? 3 : 1) / 5;
    return name.substr(0, offset_of(name, width - 3 - tail)) + "..." +
           name.substr(offset_of(name, width_of(name) - tail));
}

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
    winsize size{};
    return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 132;
}

std::string format_table(const Table& table, size_t width, size_t max_rows) {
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
        for (size_t r = 0; r < rows; ++r)
            shown.cells.push_back(format_cell(table.rows[r].at(c), column.unit));
        for (const std::string& cell : shown.cells)
            shown.width = std::max(shown.width, width_of(cell));
        total += gap + shown.width;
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

    std::string text = table.title.empty() ? "" : printable(table.title) + "\n";
    for (size_t r = 0; r <= rows; ++r) {
        std::string line;
        for (const Shown& column : columns) {
            const std::string cell = shortened(column.cells[r], column.width);
            const std::string padding(column.width - width_of(cell), ' ');
            line +=
                std::string(gap, ' ') + (is_text(column.unit) ? cell + padding : padding + cell);
        }
        text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    }
    if (rows < table.rows.size())
        text += fmt::format("  and {} more\n", grouped(table.rows.size() - rows));
    if (!table.footer.empty()) text += "  " + printable(table.footer) + "\n";
    return text;
}

}  // namespace keel::analysis
