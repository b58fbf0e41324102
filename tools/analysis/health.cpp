#include "health.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <base/text.hpp>

namespace keel::analysis {
namespace {

using base::base_name;
using trace::Ending;

std::string count_of(uint64_t count, const char* noun) {
    return format_cell(count, Unit::count) + " " + noun + (count == 1 ? "" : "s");
}

std::string name_of(const keel_process& process) {
    return process.rank >= 0
               ? fmt::format("rank {} (pid {} on {})", process.rank, process.pid, process.host)
               : fmt::format("{} (pid {})", base_name(process.program), process.pid);
}

const char* name_of(Ending ending) {
    switch (ending) {
        case Ending::exited:
            return "exited";
        case Ending::abrupt:
            return "ended abruptly";
        case Ending::running:
            return "running";
        default:
            return "unknown";
    }
}

/// Empty if the way it ended leaves nothing out.
std::string gap_at_end(const trace::ProcessSummary& summary) {
    if (summary.ending == Ending::running) return "is still running";
    if (summary.ending == Ending::unknown)
        return "has not exited, and its buffer is gone or on another host: its last events may be "
               "missing";
    if (summary.ending == Ending::abrupt && summary.open_spans > summary.lost_ends)
        return "ended inside " + count_of(summary.open_spans - summary.lost_ends, "span") +
               " (killed, crashed, _exit or exec); all that it had recorded is here";
    return {};
}

/// Ranks that were cut off outside any span. They come first, since it is usually for one of them
/// that the others were still waiting when they were killed.
std::vector<std::string> dead_ranks(const keel_trace& trace,
                                    const std::vector<trace::ProcessSummary>& summaries) {
    std::map<int64_t, const keel_process*> dead;
    std::set<int64_t> accounted_for;  // a rank's helpers often end by exec or _exit
    for (uint32_t i = 0; i < trace.process_count; ++i) {
        const keel_process* process = trace.process(&trace, i);
        if (summaries[i].ending != Ending::abrupt || !gap_at_end(summaries[i]).empty())
            accounted_for.insert(process->rank);
        dead.emplace(process->rank, process);
    }
    std::vector<std::string> lines;
    for (const auto& [rank, process] : dead)
        if (rank >= 0 && !accounted_for.contains(rank))
            lines.push_back(name_of(*process) +
                            " did not exit (killed, crashed, _exit or exec); all that it had "
                            "recorded is here");
    return lines;
}

/// "2, 5-9"
std::string missing_ranks(const std::set<int64_t>& present, int64_t count) {
    std::string text;
    int64_t next = 0;
    const auto add_up_to = [&](int64_t end) {
        if (next < end)
            text += (text.empty() ? "" : ", ") + std::to_string(next) +
                    (end - next > 1 ? "-" + std::to_string(end - 1) : "");
        next = std::max(next, end + 1);
    };
    for (const int64_t rank : present) add_up_to(std::min(rank, count));
    add_up_to(count);
    return text;
}

Table process_table(const keel_trace& trace, const std::vector<trace::ProcessSummary>& summaries) {
    Table table{.key = "processes",
                .title = "Processes",
                .columns = {{"process", ""},
                            {"program", "program", Unit::name},
                            {"rank", "rank"},
                            {"host", "host"},
                            {"pid", "pid"},
                            {"duration_ns", "recorded", Unit::ns},
                            {"threads", "threads", Unit::count},
                            {"events", "events", Unit::count},
                            {"ending", "ending"}},
                .rank = 1000};
    for (uint32_t i = 0; i < trace.process_count; ++i) {
        const keel_process& process = *trace.process(&trace, i);
        const trace::ProcessSummary& summary = summaries[i];
        table.rows.push_back(
            {process.key, std::string(base_name(process.program)),
             process.rank >= 0 ? Cell(static_cast<uint64_t>(process.rank)) : Cell(), process.host,
             uint64_t{process.pid}, summary.end_ns - std::min(summary.end_ns, process.begin_ns),
             uint64_t{process.thread_count}, summary.events, name_of(summary.ending)});
    }
    return table;
}

}  // namespace

void add_health(Report& report, const keel_trace& trace,
                const std::vector<trace::ProcessSummary>& summaries, bool all_ranks) {
    std::set<int64_t> ranks;
    uint64_t rank_count = 0;
    uint64_t lost_ends = 0;
    std::set<std::string> said;
    const auto add_once = [&said](std::vector<std::string>& lines, const std::string& line) {
        if (said.insert(line).second) lines.push_back(line);
    };
    for (uint32_t i = 0; i < trace.process_count; ++i) {
        const keel_process& process = *trace.process(&trace, i);
        const trace::ProcessSummary& summary = summaries[i];
        if (report.program.empty()) report.program = base_name(process.program);
        report.threads += process.thread_count;
        report.events += summary.events;
        report.open_spans += summary.open_spans;
        lost_ends += summary.lost_ends;
        for (const auto& [cause, events] : summary.lost) {
            report.lost += events;
            report.lost_by_cause[cause] += events;
        }
        for (const std::string& cause : summary.uncounted)
            add_once(report.gaps, "an unknown number of events were lost: " + cause);
        if (const std::string gap = gap_at_end(summary); !gap.empty())
            report.gaps.push_back(name_of(process) + " " + gap);
        for (const std::string& note : summary.notes) add_once(report.notices, note);
        if (process.rank >= 0) ranks.insert(process.rank);
        rank_count = std::max(rank_count, summary.rank_count);
    }
    report.processes = trace.process_count;
    report.ranks = ranks.size();

    std::vector<std::string> first = dead_ranks(trace, summaries);
    for (const auto& [cause, events] : report.lost_by_cause)
        first.push_back(count_of(events, "event") + " lost: " + cause +
                        (cause == "buffer full" ? "; raise buffer.size" : ""));
    if (lost_ends != 0)
        first.push_back(count_of(lost_ends, "span") +
                        " shown as open, because the buffer had no room for the end");
    if (const std::string missing =
            missing_ranks(ranks, static_cast<int64_t>(std::min<uint64_t>(rank_count, INT32_MAX)));
        !missing.empty() && all_ranks)
        first.push_back(
            fmt::format("of {} ranks, nothing was recorded for {}", rank_count, missing));
    report.gaps.insert(report.gaps.begin(), first.begin(), first.end());
    report.tables.push_back(process_table(trace, summaries));
}

}  // namespace keel::analysis
