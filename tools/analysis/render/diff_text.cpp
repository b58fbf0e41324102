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

std::string to_text(const Diff& diff, size_t width) {
    constexpr size_t most_rows = 40;
    std::string text =
        fmt::format("the run took {}, and now {}{}\n", format_ns(diff.old_duration_ns),
                    format_ns(diff.new_duration_ns), verdict_on_run(diff));
    for (const std::string& notice : diff.notices) text += "note: " + printable(notice) + "\n";
    Table shown{.columns = diff.overall.columns};
    Table operators{.title = "GPU time by operator", .columns = shown.columns};
    Table lines{.title = "GPU time by line", .columns = shown.columns};
    operators.columns[0].title = lines.columns[0].title = "";  // the category
    size_t unchanged = 0;
    size_t unmatched = 0;
    for (const Table* table :
         {&diff.overall, &diff.functions, &diff.changes, &diff.other_changes}) {
        for (const std::vector<Cell>& cells : table->rows) {
            const std::string verdict = Row(*table, cells).text("verdict");
            const std::string category = Row(*table, cells).text("category");
            // Between GPUs, it is also news that a large operator takes the same time.
            const bool is_gpu_work = category == "operator" || category == "line";
            if ((verdict == "noise" && !(is_gpu_work && diff.gpus_differ)) ||
                verdict == "negligible")
                ++unchanged;
            else if (diff.gpus_differ && !is_gpu_work &&
                     (verdict == "added" || verdict == "removed"))
                ++unmatched;
            else
                (category == "operator" ? operators
                 : category == "line"   ? lines
                                        : shown)
                    .rows.push_back(cells);
        }
    }
    if (unmatched != 0)
        text += fmt::format(
            "note: {} kernels, calls and ranges are in only one of the runs; --json lists them\n",
            unmatched);
    if (shown.rows.empty() && operators.rows.empty() && lines.rows.empty())
        return unchanged == 0
                   ? text
                   : text + fmt::format("nothing changed beyond noise, among {} compared\n",
                                        unchanged);
    if (unchanged != 0)
        (!shown.rows.empty()   ? shown
         : !lines.rows.empty() ? lines
                               : operators)
            .footer =
            fmt::format("{} more did not change beyond noise, or are negligible", unchanged);
    for (Table* table : {&operators, &lines, &shown}) {
        table->hide_dull_columns();
        if (!table->rows.empty()) text += "\n" + format_table(*table, width, most_rows);
    }
    return text;
}

}  // namespace keel::analysis
