// The report: what the analysers conclude from the merged results of a whole run.
#pragma once

#include <analysis/partial_report.hpp>
#include <array>

namespace keel::analysis {

struct Finding {
    std::string kind;  ///< for scripts: "imbalance"
    uint64_t time_ns;  ///< of the run's wall time, which a perfect fix would save
    std::string what;  ///< a sentence without the time
    std::string where;
    std::string advice;
    std::vector<std::string> also = {};  ///< other kinds that fit the same time
    /// Whose claims its time comes from. A prefix stands for every cause whose name begins so.
    std::string cause = {};
    bool cause_is_prefix = false;
};

struct Report {
    std::string run;
    std::string program;
    uint64_t begin_ns = 0;
    uint64_t duration_ns = 0;
    /// The wall time during which any process was recorded: the base of every share of the run.
    uint64_t recorded_ns = 0;
    uint64_t processes = 0;
    uint64_t ranks = 0;
    /// How many processes worked at once. A total over all processes, divided by this, is elapsed
    /// time.
    uint64_t concurrent_processes = 1;
    uint64_t concurrent_main_processes = 1;  ///< the same for the general findings
    uint64_t threads = 0;
    uint64_t events = 0;
    uint64_t open_spans = 0;
    uint64_t lost = 0;
    std::map<std::string, uint64_t> lost_by_cause;
    uint64_t samples = 0;
    trace::SamplingTotals sampling;

    std::vector<std::string> failures;  ///< of the program
    /// One sentence for each reason why data is missing from the trace. Empty if it is complete.
    std::vector<std::string> gaps;
    std::vector<std::string> notices;
    std::vector<Finding> findings;             ///< the costliest first
    std::vector<std::string> checked;          ///< what findings were looked for
    std::vector<Table> tables;                 ///< those with no rows are left out of the text
    std::map<std::string, uint32_t> meanings;  ///< by kind
    std::map<std::string, int64_t> clock_offsets_ns;  ///< that were added to each host's times
};

/// The keys of the JSON that no analyser's table may have.
inline constexpr std::array<std::string_view, 22> report_keys{"run",
                                                              "program",
                                                              "events",
                                                              "lost",
                                                              "complete",
                                                              "begin_ns",
                                                              "duration_ns",
                                                              "recorded_ns",
                                                              "open_spans",
                                                              "lost_by_cause",
                                                              "failures",
                                                              "gaps",
                                                              "notices",
                                                              "findings",
                                                              "checked",
                                                              "processes",
                                                              "samples",
                                                              "lost_samples",
                                                              "lost_samples_by_cause",
                                                              "user_ns",
                                                              "system_ns",
                                                              "peak_memory_bytes"};

/// Takes the partial report's tables, and corrects its clocks. The rest of it can still be used.
Report conclude_in_place(PartialReport& partial, const Analysers& analysers);
inline Report conclude(PartialReport partial, const Analysers& analysers) {
    return conclude_in_place(partial, analysers);
}
inline Report make_report(trace::Reader& reader, const Analysers& analysers) {
    return conclude(read_partial_report(reader, analysers), analysers);
}

/// A part of the breakdown that is shorter than this, half a percent of the run, is not shown by
/// itself.
inline uint64_t least_shown_ns(uint64_t recorded_ns) { return recorded_ns / 200; }

/// With fewer samples than this, the report shows no functions or lines.
inline constexpr uint64_t least_samples = 10;

inline bool is_empty(const Report& report) {
    return report.processes == 0 && report.findings.empty() && report.samples < least_samples;
}

/// Whether a pause, or the time between two processes, is a noticeable part of the run.
inline bool is_partly_recorded(const Report& report) {
    return report.duration_ns - std::min(report.duration_ns, report.recorded_ns) >
           report.duration_ns / 100;
}
/// What the text and the page say in place of findings.
std::string no_finding_sentence(const Report& report);
/// "31% of the run", or "of the recorded time" if the run is partly recorded.
std::string share_of_run(const Report& report, uint64_t ns);

std::string to_json(const Report& report);
/// At most `max_rows` of each table.
std::string to_text(const Report& report, size_t width, size_t max_rows);
/// The few lines that `keel run` prints.
std::string to_summary(const Report& report, size_t width);

}  // namespace keel::analysis
