#include <algorithm>
#include <analysis/report.hpp>

#include "health.hpp"

namespace keel::analysis {

#define KEEL_PART(name) std::unique_ptr<Section> make_##name(const keel_trace& trace);
#include "sections.inc"
#undef KEEL_PART

Report make_report(trace::Reader& reader) {
    const keel_trace& trace = reader.view();
    std::vector<std::unique_ptr<Section>> sections;
#define KEEL_PART(name) sections.push_back(make_##name(trace));
#include "sections.inc"  // NOLINT(readability-duplicate-include)
#undef KEEL_PART

    std::vector<std::vector<Section*>> interested(trace.schema_count);
    for (uint32_t type = 0; type < trace.schema_count; ++type)
        for (const auto& section : sections)
            if (section->wants(type, *trace.schema(&trace, type)))
                interested[type].push_back(section.get());

    Report report;
    report.run = reader.run();
    std::vector<trace::ProcessSummary> summaries;
    for (uint32_t process = 0; process < trace.process_count; ++process) {
        summaries.push_back(reader.read_process(process, [&](const keel_event& event) {
            for (Section* section : interested[event.type]) section->add(event);
            return true;
        }));
        const uint64_t end_ns = summaries.back().end_ns;
        for (const auto& section : sections) section->end_process(process, end_ns);
        report.duration_ns =
            std::max(report.duration_ns, end_ns - std::min(end_ns, reader.begin_ns()));
    }

    if (reader.cut().from_ns != 0 && report.duration_ns == 0)
        report.notices.emplace_back("the window starts after the end of the trace");
    report.gaps = reader.damage();
    add_health(report, trace, summaries, reader.cut().ranks.empty());
    for (const auto& section : sections) {
        section->read_again(reader);
        section->finish(report);
    }
    for (const std::string& problem : reader.symbol_problems()) report.notices.push_back(problem);
    conclude(report);
    return report;
}

void conclude(Report& report) {
    std::ranges::stable_sort(report.tables, {}, &Table::rank);
    std::set<std::string> hosts;
    for (const Row& process : rows_of(report.tables, "processes"))
        hosts.insert(process.text("host"));
    if (hosts.size() > 1)
        report.notices.push_back(
            std::to_string(hosts.size()) +
            " hosts are aligned by their wall clocks, so times on different hosts are as uncertain "
            "as those: typically milliseconds with NTP, microseconds with PTP; durations are not "
            "affected");

    // A fault is weighed against the time in which it could have been seen.
    Evidence evidence{report.tables, report.duration_ns, std::max<uint64_t>(report.ranks, 1)};
    const uint64_t paused_ns =
        evidence.sum("pauses", "total_ns") / std::max<uint64_t>(report.processes, 1);
    evidence.duration_ns -= std::min(paused_ns, evidence.duration_ns);
    report.findings = find_all(evidence);
}

}  // namespace keel::analysis
