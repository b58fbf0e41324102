// Reading a trace: whole, cut short, damaged, or still being written.
#pragma once

#include <keel/ext/exporter.h>

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace keel::trace {

/// The part of a trace to read.
struct Cut {
    /// From the start of the trace. An event counts if any of it is inside.
    uint64_t from_ns = 0;
    uint64_t to_ns = UINT64_MAX;
    bool clip = false;  ///< shorten spans to the window, so that totals are those of the window
    std::set<int64_t> ranks;         ///< none: all
    std::vector<std::string> kinds;  ///< shell patterns; none: all
    /// For one rank: opens no file of another, so the trace starts, and has its clock, with this.
    bool isolated = false;
};

enum class Ending {
    exited = KEEL_ENDING_EXITED,
    abrupt = KEEL_ENDING_ABRUPT,  ///< killed, crashed, _exit or exec; its buffer was recovered
    running = KEEL_ENDING_RUNNING,
    unknown = KEEL_ENDING_UNKNOWN,  ///< it did not exit, and its buffer is not to be had from here
};

/// What a pass over one process found out.
struct ProcessSummary {
    Ending ending = Ending::unknown;
    uint64_t events = 0;
    uint64_t open_spans = 0;
    uint64_t end_ns = 0;
    uint64_t rank_count = 0;
    std::map<std::string, uint64_t> lost;  ///< events, by cause
    std::vector<std::string> uncounted;    ///< causes of losses whose size is unknown
    uint64_t lost_ends = 0;                ///< spans that ended, but show as open
    std::vector<std::string> notes;
};

struct NotATrace : std::runtime_error {
    using std::runtime_error::runtime_error;
};

using Visitor = std::function<bool(const keel_event&)>;  ///< returns false to stop
/// The schemas whose events are wanted, by keel_event.type; empty for all.
using Types = std::vector<bool>;
/// Told how far a pass has come, from 0 to 1.
using Progress = std::function<void(double)>;

/// What a pass over the whole trace has met so far, for estimates of what is to come. It first
/// reads the records. A pass that sorts then delivers the events in a second step.
struct PassSoFar {
    bool sorts = false;
    double read_share = 0;       ///< of the trace's records
    double opened_share = 0;     ///< the share of the records that is in the processes begun so far
    double delivered_share = 0;  ///< of the sorted events
    uint64_t read_events = 0;    ///< also those outside the cut
    std::vector<uint64_t> events;  ///< those inside it, by keel_event.type
    /// When each `sample_step`th of those began, from the start of the trace.
    std::vector<uint64_t> sampled_ns;
    uint64_t sample_step = 64;
};

class Reader {
public:
    /// Throws NotATrace, or std::runtime_error if it cannot be read or is from a newer Keel.
    explicit Reader(const std::filesystem::path& directory, const Cut& cut = {});
    ~Reader();

    /// As exporters and report sections see it.
    [[nodiscard]] const keel_trace& view() const;
    [[nodiscard]] const std::string& run() const;
    /// With its times on the trace's clock.
    [[nodiscard]] const Cut& cut() const;
    [[nodiscard]] uint64_t begin_ns() const;
    /// What the passes so far found damaged, and the libraries whose symbols they could not use.
    [[nodiscard]] std::vector<std::string> damage() const;
    [[nodiscard]] std::vector<std::string> symbol_problems() const;

    /// The blocks of this name that a process which did not exit had from
    /// keel_process_service.lasting_memory, in the order in which they were made.
    [[nodiscard]] std::vector<std::string> lasting_memory(uint32_t index,
                                                          std::string_view name) const;

    void on_progress(Progress progress);
    /// Up to date whenever progress is told.
    [[nodiscard]] const PassSoFar& pass_so_far() const;
    /// One process's events, in the order in which they are stored.
    ProcessSummary read_process(uint32_t index, const Visitor& visit);
    void for_each(keel_order order, const Visitor& visit, const Types& types = {});
    /// Has later passes resolve every code address, whether or not anyone asks for it.
    void resolve_every_location();
    /// Adds the source locations resolved so far to the trace, so that it reads the same after its
    /// program is rebuilt, or on another machine.
    void store_locations();

private:
    struct State;
    std::unique_ptr<State> state_;
};

size_t count_processes(const std::filesystem::path& directory);

/// For each process of `rank` (or, if none is given, any) that has ended: moves what its buffer
/// still holds into its log, compresses that, and removes the buffer. Returns what went wrong;
/// the trace stays readable whatever does. Another host's buffer is left alone.
std::vector<std::string> close_trace(const std::filesystem::path& directory,
                                     std::optional<int64_t> rank = {});
/// The same, silently, for just those of the caller's processes that left a buffer on this machine.
/// A copy of a trace takes in a buffer that lies outside it, and leaves that to the original.
void collect_pools(const std::filesystem::path& directory);

}  // namespace keel::trace
