#include "render/breakdown_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "render/kernel_gist.hpp"

namespace keel::analysis {
namespace {

constexpr size_t bar_width = 12;
constexpr size_t narrowest_place = 40;

/// "train (train.py:52): cudaLaunchKernel". The name gives way first.
std::string place_of(const Row& row, size_t width) {
    constexpr size_t shortest_name = 20;
    const std::string location = shortened(printable(row.text("location")), width);
    const std::string name = printable(kernel_gist(row.text("name")));
    if (location.empty()) return shortened(name, width);
    const size_t left = width - std::min(width, location.size() + 2);
    return name.empty() || left < std::min(shortest_name, name.size())
               ? location
               : location + ": " + shortened(name, left);
}

}  // namespace

std::string breakdown_text(const Report& report, size_t width, size_t most_rows) {
    const auto table = std::ranges::find(report.tables, "breakdown", &Table::key);
    if (table == report.tables.end() || table->rows.empty()) return "";
    std::string text = "\n" + table->title + "\n";
    const auto add_line = [&](uint64_t ns, const std::string& state, const Row* row) {
        const double share = static_cast<double>(ns) / static_cast<double>(report.recorded_ns);
        std::string line =
            fmt::format("  {:>7} {:3.0f}%  {:{}}  {:14}  ", format_ns(ns), 100 * share,
                        std::string(static_cast<size_t>(std::lround(share * bar_width)), '#'),
                        bar_width, state);
        if (row != nullptr)
            line += place_of(*row, std::max(width, line.size() + narrowest_place) - line.size());
        text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    };
    uint64_t rest_ns = 0;
    for (size_t shown = 0; const Row& row : rows_of(*table)) {
        const uint64_t ns = row.integer("time_ns");
        if (shown++ < most_rows && (most_rows == SIZE_MAX || ns >= report.recorded_ns / 200))
            add_line(ns, row.text("state"), &row);
        else
            rest_ns += ns;
    }
    if (rest_ns != 0) add_line(rest_ns, "the rest", nullptr);
    return text + (table->footer.empty() ? "" : "  " + printable(table->footer) + "\n");
}

}  // namespace keel::analysis
