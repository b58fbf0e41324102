#include "results/health.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace keel::analysis {
namespace {

using trace::Ending;
using trace::Stretch;
using Processes = std::vector<ProcessFacts>;

std::string count_of(uint64_t count, const char* noun) {
    return format_cell(count, Unit::count) + " " + noun + (count == 1 ? "" : "s");
}

std::string name_of(const ProcessFacts& process) {
    return process.rank >= 0
               ? fmt::format("rank {} (pid {} on {})", process.rank, process.pid, process.host)
               : fmt::format("{} (pid {})", process.program, process.pid);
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
std::string gap_at_end(const ProcessFacts& process) {
    if (process.ending == Ending::running) return "is still running";
    if (process.ending == Ending::unknown)
        return "has not exited, and its buffer is gone or on another host: its last events may be "
               "missing";
    if (process.ending == Ending::abrupt && process.open_spans > process.lost_ends)
        return "ended inside " + count_of(process.open_spans - process.lost_ends, "span") +
               " (killed, crashed, _exit or exec); all that it had recorded is here";
    return {};
}

/// Ranks that were cut off outside any span. They come first, since it is usually for one of them
/// that the others were still waiting when they were killed.
std::vector<std::string> dead_ranks(const Processes& processes) {
    std::map<int64_t, const ProcessFacts*> dead;
    std::set<int64_t> accounted_for;  // a rank's helpers often end by exec or _exit
    for (const ProcessFacts& process : processes) {
        if (process.ending != Ending::abrupt || !gap_at_end(process).empty())
            accounted_for.insert(process.rank);
        dead.emplace(process.rank, &process);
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

uint64_t most_at_once(const std::vector<Stretch>& lives) {
    std::vector<std::pair<uint64_t, int>> changes;
    for (const Stretch& life : lives)
        changes.insert(changes.end(), {{life.begin_ns, 1}, {life.end_ns, -1}});
    std::ranges::sort(changes);
    int64_t living = 0;
    int64_t most = 1;
    for (const auto& [ns, change] : changes) most = std::max(most, living += change);
    return static_cast<uint64_t>(most);
}

/// The ranks that recorded anything; or, if more, the most processes with claims that lived at
/// once. Helpers that only set markers must not dilute the findings of the process that works.
uint64_t concurrent_processes(const Processes& processes) {
    std::set<int64_t> ranks;
    std::vector<Stretch> lives;
    for (const ProcessFacts& process : processes) {
        if (process.is_active && process.rank >= 0) ranks.insert(process.rank);
        if (process.has_claims) lives.push_back(process.life);
    }
    return std::max<uint64_t>(ranks.size(), most_at_once(lives));
}

/// An exec is only noticed some milliseconds late, so the first moments of a life do not count.
uint64_t concurrent_main_processes(const std::vector<MainProcess>& main_processes) {
    std::vector<Stretch> lives;
    lives.reserve(main_processes.size());
    for (const auto& [program, host, life, recorded] : main_processes)
        lives.push_back({life.begin_ns + (life.end_ns - life.begin_ns) / 4, life.end_ns});
    return most_at_once(lives);
}

Table process_table(const Processes& processes) {
    Table table{.key = "processes",
                .title = "Processes",
                .columns = {{"process", ""},
                            {"program", "program", Unit::name},
                            {"rank", "rank"},
                            {"host", "host"},
                            {"pid", "pid"},
                            {"duration_ns", "duration", Unit::ns},
                            {"recorded_ns", "recorded", Unit::ns},
                            {"threads", "threads", Unit::count},
                            {"events", "events", Unit::count},
                            {"ending", "ending"}},
                .position = 1000};
    for (const ProcessFacts& process : processes)
        table.rows.push_back(
            {process.key, process.program,
             process.rank >= 0 ? Cell(static_cast<uint64_t>(process.rank)) : Cell(), process.host,
             process.pid, process.life.end_ns - process.life.begin_ns, length_of(process.recorded),
             process.threads, process.events, name_of(process.ending)});
    return table;
}

void add_totals(Report& report, const PartialReport& partial) {
    uint64_t end_ns = 0;
    for (const ProcessFacts& process : partial.processes) {
        if (report.program.empty()) report.program = process.program;
        report.threads += process.threads;
        report.events += process.events;
        report.open_spans += process.open_spans;
        for (const auto& [cause, events] : process.lost) {
            report.lost += events;
            report.lost_by_cause[cause] += events;
        }
        if (process.life.begin_ns < process.life.end_ns)
            end_ns = std::max(end_ns, process.life.end_ns);
    }
    if (report.program.empty() && !partial.main_processes.empty())
        report.program =
            std::ranges::max(partial.main_processes, {}, [](const MainProcess& main_process) {
                return length_of(main_process.recorded);
            }).program;
    for (const MainProcess& main_process : partial.main_processes)
        end_ns = std::max(end_ns, main_process.life.end_ns);
    report.begin_ns = std::min(end_ns, partial.begin_ns);
    report.duration_ns = end_ns - report.begin_ns;
    report.recorded_ns = length_of(partial.recorded());
    report.processes = partial.processes.size();
    report.concurrent_processes = concurrent_processes(partial.processes);
    report.concurrent_main_processes =
        std::max(report.concurrent_processes, concurrent_main_processes(partial.main_processes));
    report.samples = partial.samples;
    report.sampling = partial.sampling;
}

/// Those of the whole run. Each process's own follow them.
void add_gaps(Report& report, const PartialReport& partial) {
    std::set<int64_t> ranks;
    uint64_t rank_count = 0;
    uint64_t lost_ends = 0;
    for (const ProcessFacts& process : partial.processes) {
        if (process.rank >= 0) ranks.insert(process.rank);
        rank_count = std::max(rank_count, process.rank_count);
        lost_ends += process.lost_ends;
    }
    report.ranks = ranks.size();
    report.gaps = dead_ranks(partial.processes);
    for (const auto& [cause, events] : report.lost_by_cause)
        report.gaps.push_back(count_of(events, "event") + " lost: " + cause +
                              (cause == "buffer full" ? "; raise buffer.size" : ""));
    if (lost_ends != 0)
        report.gaps.push_back(
            count_of(lost_ends, "span") +
            " shown as open, because the buffer was full when the end was to be recorded");
    if (const std::string missing =
            missing_ranks(ranks, static_cast<int64_t>(std::min<uint64_t>(rank_count, INT32_MAX)));
        !missing.empty() && partial.has_all_ranks)
        report.gaps.push_back(
            fmt::format("of {} ranks, nothing was recorded for {}", rank_count, missing));
    report.gaps.insert(report.gaps.end(), partial.damage.begin(), partial.damage.end());
}

std::string about_clocks(size_t hosts, const ClockCorrection& clocks) {
    const std::string start = std::to_string(hosts) + " hosts are aligned by their wall clocks";
    uint64_t most_ns = 0;
    for (const auto& [host, ns] : clocks.offsets_ns)
        most_ns = std::max(most_ns, static_cast<uint64_t>(std::abs(ns)));
    if (clocks.excess_ns != 0)
        return start +
               " and their messages; the clocks drifted, so some messages still seem to arrive up "
               "to " +
               format_ns(clocks.excess_ns) + " before they were sent";
    if (most_ns != 0)
        return start + ", corrected by up to " + format_ns(most_ns) +
               " so that no message arrives before it was sent";
    return start +
           ", so times on different hosts are as uncertain as those: typically milliseconds with "
           "NTP, microseconds with PTP; durations are not affected";
}

void add_sentences(Report& report, const PartialReport& partial, const ClockCorrection& clocks) {
    std::set<std::string> said;
    const auto add_once = [&said](std::vector<std::string>& lines, const std::string& line) {
        if (said.insert(line).second) lines.push_back(line);
    };
    std::set<std::string> hosts;
    for (const ProcessFacts& process : partial.processes) {
        for (const std::string& cause : process.uncounted)
            add_once(report.gaps, "an unknown number of events were lost: " + cause);
        if (const std::string gap = gap_at_end(process); !gap.empty())
            report.gaps.push_back(name_of(process) + " " + gap);
        for (const std::string& gap : process.gaps) add_once(report.gaps, gap);
        for (const auto* lines : {&process.notes, &process.notices})
            for (const std::string& line : *lines) add_once(report.notices, line);
        hosts.insert(process.host);
    }
    for (const std::string& line : partial.reading_notices) add_once(report.notices, line);
    for (const std::string& line : partial.sampling.notes) add_once(report.notices, line);
    for (const auto& [cause, samples] : partial.sampling.lost)
        report.notices.push_back(count_of(samples, "sample") + " lost: " + cause);
    for (const auto& [library, ns] : partial.without_lines)
        if (ns >= std::max<uint64_t>(report.recorded_ns / 10, 100'000'000))
            report.notices.push_back(library +
                                     " has no line information; build it with -g to see its lines");
    if (hosts.size() > 1) report.notices.push_back(about_clocks(hosts.size(), clocks));
}

}  // namespace

Report describe_run(const PartialReport& partial, const ClockCorrection& clocks) {
    Report report{.run = partial.run, .failures = partial.failures, .meanings = partial.meanings};
    add_totals(report, partial);
    add_gaps(report, partial);
    add_sentences(report, partial, clocks);
    report.tables.push_back(process_table(partial.processes));
    return report;
}

}  // namespace keel::analysis
