// Putting the page's sections together.
#include <analysis/html.hpp>

#include "page/flames.hpp"
#include "page/job.hpp"
#include "page/machine.hpp"
#include "page/source.hpp"
#include "page/summary.hpp"
#include "page/timeline.hpp"

namespace keel::analysis {
namespace {

using namespace page;

// What each section may hold while the page has room.
constexpr size_t most_sentences = 20;
constexpr size_t most_rows = most_names + 1;
constexpr size_t most_flame_nodes = 20'000;
constexpr size_t most_hot_lines = 500;
constexpr size_t most_rank_rows = 8192;
constexpr size_t most_traffic_side = 128;

Section tables_section(const std::vector<Table>& tables) {
    return {"tables", most_rows,
            [&tables](Names& names, size_t budget) { return json_of(tables, names, budget); }};
}

Section flames_section(const Flames& flames) {
    return {"flames", most_flame_nodes,
            [&flames](Names& names, size_t budget) { return flames.to_json(names, budget); }};
}

Table titled(Table table, const char* key, const char* title) {
    table.key = key;
    table.title = title;
    table.hide_uninformative_columns();
    return table;
}

}  // namespace

std::string to_html(const AnalysedTrace& trace, const PageOptions& options) {
    const Report& report = trace.report;
    const std::vector<Process> processes = processes_of(trace);

    // The first pass is over all processes. It also finds where the timeline needs its detail.
    Flames flames(trace.reader, false);
    RankRows ranks(processes, report.duration_ns);
    std::vector<Focus> focus(report.findings.size());
    FindingStretches stretches(
        report, processes, [&](size_t finding, const Process& process, Stretch when) {
            Focus& longest = focus[finding];
            if (when.end_ns - when.begin_ns > longest.when.end_ns - longest.when.begin_ns)
                longest = {&process, when};
        });
    collect(trace, processes, {&flames, &ranks, &stretches});
    if (const RankWaitVisitor visit = stretches.rank_wait_visitor())
        for_each_rank_wait(trace.partial, visit);
    stretches.finish();

    TimelineRows timeline(trace, processes, focus);
    Source source(trace, flames.frames(), options.with_source);
    std::vector<Table> tables = report.tables;
    tables.push_back(machine_of(trace.reader));

    const auto make_timeline = [&](Names& names, size_t budget) {
        Json json = timeline.to_json(names, budget);
        json.update({{"begin_ns", static_cast<int64_t>(report.begin_ns - trace.reader.start_ns())},
                     {"duration_ns", report.duration_ns},
                     {"export_command", as_sentence(options.export_command)}});
        return json;
    };
    return make_document(
        {{"summary", most_sentences,
          [&](Names& names, size_t budget) { return summary_of(trace, names, budget); }},
         tables_section(tables),
         {"timeline", Tracks::most_items, make_timeline},
         flames_section(flames),
         {"source", most_hot_lines,
          [&](Names& names, size_t budget) { return source.to_json(names, budget); }},
         {"ranks", most_rank_rows, [&](Names&, size_t budget) { return ranks.to_json(budget); }},
         {"traffic", most_traffic_side,
          [&](Names&, size_t budget) { return traffic_of(report, budget); }}});
}

std::string to_html(const Diff& diff, const AnalysedTrace& before, const AnalysedTrace& after) {
    Flames flames(after.reader, true);
    collect(after, processes_of(after), {&flames});
    flames.begin_older_run(before.reader);
    collect(before, processes_of(before), {&flames});

    const DiffSummary summary = summarise(diff);
    std::vector<Table> tables = summary.tables;
    for (Table& table : tables)
        if (table.title.empty()) table.title = "What changed";
    tables.insert(tables.end(),
                  {titled(diff.overall, "overall", "The wall time and the states"),
                   titled(diff.functions, "functions", "Functions, estimated from samples"),
                   titled(diff.changes, "changes", "Kernels, copies, regions and ranges"),
                   titled(diff.other_changes, "other_changes", "Other spans and figures")});
    const auto make_summary = [&](Names&, size_t budget) {
        return Json{{"title", as_sentence(after.report.program)},
                    {"verdict", summary.headline},
                    {"runs",
                     {{{"heading", "The old run"}, {"facts", facts_of(before)}},
                      {{"heading", "The new run"}, {"facts", facts_of(after)}}}},
                    {"failures", json_of(after.report.failures, budget)},
                    {"gaps", json_of(after.report.gaps, budget)},
                    {"notices", json_of(summary.notices, budget)}};
    };
    return make_document({{"summary", most_sentences, make_summary},
                          tables_section(tables),
                          flames_section(flames)});
}

}  // namespace keel::analysis
