// What some of a run's processes add up to, before any conclusion is drawn from it.
//
// One process, one launcher's rank and the whole run each have a PartialReport, and all are merged
// in the same way. That is why a job's summary equals `keel report`.
#pragma once

#include <analysis/merged_rows.hpp>
#include <iosfwd>
#include <map>
#include <set>
#include <trace/reader.hpp>

namespace keel::analysis {

/// By the causes that all claimed it. A cause's name starts with its analyser's, and a slash.
using ClaimedTime = std::map<std::set<std::string>, uint64_t>;

/// Whether the cause belongs to a general finding: one that only says which code takes the time,
/// such as a hot function, and not what is wrong with it.
inline bool is_general(std::string_view cause) { return cause.starts_with("code/"); }

/// How it is known that a line is behind a cause. A later one is better.
enum class Evidence {
    next_launch,  ///< it is only the first line after the time in question
    samples,
    exact,  ///< by the stacks of events, or by samples that only this cause claims
};
/// By cause, evidence, the line, and what more there is to say of the line.
using CauseLines = std::map<std::tuple<std::string, Evidence, std::string, std::string>, uint64_t>;

/// A process whose code may have general findings: see trace::SampledProcess::is_main_process.
struct MainProcess {
    std::string program;
    std::string host;
    trace::Stretch life;
    std::vector<trace::Stretch> recorded;
};

struct ProcessFacts {
    std::string key;
    std::string program;  ///< without its folder
    std::string host;
    int64_t rank = -1;
    uint64_t rank_count = 0;
    uint64_t pid = 0;
    uint64_t threads = 0;
    trace::Ending ending = trace::Ending::unknown;
    trace::Stretch life;  ///< within the window
    std::vector<trace::Stretch> recorded;
    /// Whether it has events other than descriptions and pauses, and whether a fault claimed any
    /// time.
    bool is_active = false;
    bool has_claims = false;

    uint64_t events = 0;
    uint64_t open_spans = 0;
    uint64_t lost_ends = 0;  ///< spans that ended, but show as open
    std::map<std::string, uint64_t> lost;
    std::vector<std::string> uncounted;  ///< causes of losses whose size is unknown
    std::vector<std::string> notes;
    // From the analysers.
    std::vector<std::string> gaps;
    std::vector<std::string> notices;
};

/// What the critical path needs of one process, and room for that: see path/trail.hpp.
struct Trail;
class TrailStore;
/// Past a limit it uses a temporary file in `directory`.
std::shared_ptr<TrailStore> make_trail_store(const std::filesystem::path& directory);

struct PartialReport {
    explicit PartialReport(const Analysers& analysers);

    /// The other's processes come after these. It may have been read on another host.
    void add(PartialReport&& other);
    /// When any process was recorded, within the window.
    [[nodiscard]] std::vector<trace::Stretch> recorded() const;
    /// Moves the times of one host's processes, or with null of all. It is modulo 2^64.
    void shift(const std::string* host, uint64_t by_ns);

    std::string run;
    trace::HostClock clock;  ///< that its times are on
    uint64_t begin_ns = UINT64_MAX;
    bool has_all_ranks = true;  ///< none was left out by the reader's choice
    std::vector<ProcessFacts> processes;
    std::vector<MergedRows> tables;  ///< as in Analysers::tables
    ClaimedTime claimed;
    CauseLines lines;
    std::vector<MainProcess> main_processes;
    std::vector<std::shared_ptr<Trail>> trails;  ///< all in one store
    uint64_t samples = 0;
    trace::SamplingTotals sampling;
    std::map<std::string, uint64_t>
        without_lines;                  ///< the time in the user's libraries that lack -g
    std::vector<std::string> failures;  ///< of the program
    std::set<std::string> damage;
    std::set<std::string> reading_notices;
    std::map<std::string, std::string> broken_analysers;  ///< why, by name
    std::map<std::string, uint32_t> meanings;             ///< by kind

private:
    std::map<std::string, uint64_t> boot_times_;  // of the hosts that were added, by the wall clock
};

/// Analyses the reader's processes, on as many cores as there are.
PartialReport read_partial_report(trace::Reader& reader, const Analysers& analysers);

/// The same in two steps, so that several tasks can share the first. `read_part` takes that part
/// of `part_count` parts of the processes. `complete` takes all parts, added up in their order.
PartialReport read_part(trace::Reader& reader, const Analysers& analysers,
                        const std::shared_ptr<TrailStore>& store, uint64_t part,
                        uint64_t part_count);
void complete(PartialReport& partial, trace::Reader& reader, const Analysers& analysers);

/// A partial report as one launcher or task stores it for another: a line of text, and then its
/// trails. `load_partial_report` throws if it is damaged. With no `store`, it leaves the trails
/// unread.
void save_partial_report(const PartialReport& partial, std::ostream& out);
PartialReport load_partial_report(std::istream& in, const Analysers& analysers,
                                  const std::shared_ptr<TrailStore>& store);

}  // namespace keel::analysis
