#include <fmt/format.h>

#include <analysis/diff.hpp>

namespace keel::analysis {
namespace {

/// ": 3.2 times as fast"
std::string verdict_on_run(const Diff& diff) {
    const std::vector<Row> rows = rows_of(diff.overall);
    const double speed_up =
        rows.empty() || rows[0].text("category") != "run" ? 0 : rows[0].number("speed_up");
    if (speed_up == 0) return "";
    if (rows[0].text("verdict") == "noise") return ", which is within the noise of one run";
    return speed_up > 1 ? fmt::format(": {:.3g} times as fast", speed_up)
                        : fmt::format(": {:.3g} times as slow", 1 / speed_up);
}

}  // namespace

std::string headline(const Diff& diff) {
    return fmt::format("the run took {}, and now {}{}", format_ns(diff.old_duration_ns),
                       format_ns(diff.new_duration_ns), verdict_on_run(diff));
}

Table changed_rows(const Diff& diff) {
    Table shown{.columns = diff.overall.columns};
    size_t unchanged = 0;
    for (const Table* table :
         {&diff.overall, &diff.functions, &diff.changes, &diff.other_changes}) {
        for (const std::vector<Cell>& cells : table->rows) {
            if (const std::string verdict = Row(*table, cells).text("verdict");
                verdict == "noise" || verdict == "negligible")
                ++unchanged;
            else
                shown.rows.push_back(cells);
        }
    }
    if (unchanged != 0)
        shown.footer =
            shown.rows.empty()
                ? fmt::format("nothing changed beyond noise, among {} compared", unchanged)
                : fmt::format("{} more did not change beyond noise, or are negligible", unchanged);
    shown.hide_dull_columns();
    return shown;
}

std::string to_text(const Diff& diff, size_t width) {
    constexpr size_t most_rows = 40;
    std::string text = headline(diff) + "\n";
    for (const std::string& notice : diff.notices) text += "note: " + printable(notice) + "\n";
    const Table shown = changed_rows(diff);
    if (shown.rows.empty()) return shown.footer.empty() ? text : text + shown.footer + "\n";
    return text + "\n" + format_table(shown, width, most_rows);
}

}  // namespace keel::analysis
