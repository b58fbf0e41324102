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

DiffSummary summarise(const Diff& diff) {
    DiffSummary summary{
        fmt::format("the run took {}, and now {}{}", format_ns(diff.old_duration_ns),
                    format_ns(diff.new_duration_ns), verdict_on_run(diff)),
        diff.notices};
    Table shown{"changed", "", diff.overall.columns};
    Table operators{"changed_operators", "GPU time by operator", shown.columns};
    Table lines{"changed_lines", "GPU time by line", shown.columns};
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
        summary.notices.push_back(fmt::format(
            "{} kernels, calls and ranges are in only one of the runs; --json lists them",
            unmatched));
    for (Table* table : {&operators, &lines, &shown}) {
        table->hide_uninformative_columns();
        if (!table->rows.empty()) summary.tables.push_back(std::move(*table));
    }
    if (unchanged != 0 && summary.tables.empty())
        summary.no_change =
            fmt::format("nothing changed beyond noise, among {} compared", unchanged);
    else if (unchanged != 0)
        summary.tables.back().footer =
            fmt::format("{} more did not change beyond noise, or are negligible", unchanged);
    return summary;
}

std::string to_text(const Diff& diff, size_t width) {
    constexpr size_t most_rows = 40;
    const DiffSummary summary = summarise(diff);
    std::string text = summary.headline + "\n";
    for (const std::string& notice : summary.notices) text += "note: " + printable(notice) + "\n";
    for (const Table& table : summary.tables) text += "\n" + format_table(table, width, most_rows);
    return summary.no_change.empty() ? text : text + summary.no_change + "\n";
}

}  // namespace keel::analysis
