#include "render/breakdown_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "render/short_names.hpp"

namespace keel::analysis {
namespace {

constexpr size_t bar_width = 12;
constexpr size_t before_place = 46;
constexpr size_t narrowest_place = 40;

/// "train (train.py:52): cudaLaunchKernel". The name gives way first.
std::string place_of(const Row& row, size_t width, ShortNames& names) {
    constexpr size_t shortest_name = 20;
    const std::string location = shortened(printable(row.text("location")), width);
    const std::string name = printable(row.text("name"));
    if (location.empty()) return names.gist(name, width);
    const size_t left = width - std::min(width, location.size() + 2);
    return name.empty() || left < std::min(shortest_name, name.size())
               ? location
               : location + ": " + names.gist(name, left);
}

}  // namespace

std::string breakdown_text(const Report& report, size_t width, size_t most_rows) {
    const auto table = std::ranges::find(report.tables, "breakdown", &Table::key);
    if (table == report.tables.end() || table->rows.empty()) return "";
    std::string text = "\n" + table->title + "\n";
    const auto add_line = [&](uint64_t ns, const std::string& state, const std::string& place) {
        const double share = static_cast<double>(ns) / static_cast<double>(report.recorded_ns);
        const std::string line =
            fmt::format("  {:>7} {:3.0f}%  {:{}}  {:14}  {}", format_ns(ns), 100 * share,
                        std::string(static_cast<size_t>(std::lround(share * bar_width)), '#'),
                        bar_width, state, place);
        text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    };
    struct Rest {
        uint64_t ns = 0;
        size_t rows = 0;
    };
    std::map<std::string, Rest> by_state;
    ShortNames names(report.tables);
    for (size_t shown = 0; const Row& row : rows_of(*table)) {
        const uint64_t ns = row.integer("time_ns");
        if (shown++ < most_rows &&
            (most_rows == SIZE_MAX || ns >= least_shown_ns(report.recorded_ns))) {
            add_line(ns, row.text("state"),
                     place_of(row, std::max(width, before_place + narrowest_place) - before_place,
                              names));
        } else {
            Rest& rest = by_state[row.text("state")];
            rest = {rest.ns + ns, rest.rows + 1};
        }
    }
    // Where the time is spread over many lines, their state is still worth a row.
    uint64_t rest_ns = 0;
    for (const auto& [state, rest] : by_state)
        if (rest.rows > 1 && rest.ns >= report.recorded_ns / 10)
            add_line(rest.ns, state, fmt::format("{} more places", rest.rows));
        else
            rest_ns += rest.ns;
    if (rest_ns != 0) add_line(rest_ns, "the rest", "");
    return text + (table->footer.empty() ? "" : "  " + printable(table->footer) + "\n");
}

}  // namespace keel::analysis
