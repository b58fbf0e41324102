// Reading a trace: whole, cut short, damaged, or still being written.
#pragma once

#include <keel/ext/exporter.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <trace/own_code.hpp>
#include <trace/samples.hpp>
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
    /// What to add to each host's times, beyond what its wall clock says.
    std::map<std::string, int64_t> host_offsets_ns = {};

    /// Whether any of the event is inside the window. If so, and `clip` is set, it is shortened.
    bool admit(keel_event& event) const {
        if (event.begin_ns >= from_ns && event.end_ns <= to_ns) return true;
        if (event.schema->shape == KEEL_SHAPE_DESCRIPTION) return true;
        const bool open = (event.flags & (KEEL_EVENT_OPEN | KEEL_EVENT_UNTIMED)) == KEEL_EVENT_OPEN;
        if (event.begin_ns > to_ns || (!open && event.end_ns < from_ns)) return false;
        if (clip) {
            event.begin_ns = std::max(event.begin_ns, from_ns);
            event.end_ns = std::clamp(event.end_ns, event.begin_ns, to_ns);
            event.self_ns = std::min(event.self_ns, event.end_ns - event.begin_ns);
        }
        return true;
    }
};

/// The thread spans that a pass also delivers when they begin, with KEEL_PHASE_BEGIN. A thread's
/// begins and ends then come in the order of time. With any, so does each outermost span of a
/// thread other than the main one, if another begins inside it or it never ends.
struct Announcements {
    enum Detail : uint8_t { none, bare, with_values };
    std::span<const Detail> types;  ///< by keel_event.type
};
/// In a pass with announcements, a flag of the spans that their threads were still in when the
/// trace ended. Other open spans have lost their ends.
inline constexpr uint32_t open_at_the_end = 1U << 31;

/// IDs that have the same number here were given out by one thread, in the order of time.
inline uint64_t id_block_of(keel_id id) { return (id - 1) >> 20; }

/// What places a process's boot time on the trace's clock.
struct HostClock {
    std::string host;           ///< with its boot ID
    uint64_t boot_wall_ns = 0;  ///< when the host booted, by the wall clock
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
    uint64_t open_spans = 0;
    uint64_t rank_count = 0;
    std::map<std::string, uint64_t> lost;  ///< events, by cause
    std::vector<std::string> uncounted;    ///< causes of losses whose size is unknown
    uint64_t lost_ends = 0;                ///< spans that ended, but show as open
    std::vector<std::string> notes;
    /// Where some thread's events were lost, in no order. One that begins at 0 is its start.
    std::vector<Stretch> holes;
    bool may_lack_its_end = false;  ///< events after its last one may have been lost
    bool is_damaged = false;        ///< so events may be missing outside the holes too
};

struct NotATrace : std::runtime_error {
    using std::runtime_error::runtime_error;
};

using Visitor = std::function<bool(const keel_event&)>;  ///< returns false to stop
/// The schemas whose events are wanted, by keel_event.type; empty for all.
using Types = std::vector<bool>;
/// Told how far a pass has come, from 0 to 1.
using Progress = std::function<void(double)>;

/// A pass over one process.
struct ProcessPass {
    Announcements announce = {};
    bool reads_ahead = true;  ///< on another core
    Progress progress = [](double) {};
};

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

/// What only an analysis of the trace can tell an exporter. Each visitor returns false to stop.
struct Links {
    std::function<void(const std::function<bool(const keel_message&)>&)> messages;
    std::function<void(const std::function<bool(const keel_path_step&)>&)> path;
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
    /// Whether the cut's kinds include this type.
    [[nodiscard]] bool is_chosen(uint32_t type) const;
    /// That of the first process; no host if there is none.
    [[nodiscard]] const HostClock& clock() const;
    /// When the process exited or was last known to live. Its events may go on for longer.
    [[nodiscard]] uint64_t end_ns(uint32_t index) const;
    /// What the passes so far found damaged, and the libraries whose symbols they could not use.
    [[nodiscard]] std::vector<std::string> damage() const;
    [[nodiscard]] std::vector<std::string> symbol_problems() const;
    /// Whether an exporter has asked for the samples.
    [[nodiscard]] bool gave_samples() const;

    /// The blocks of this name that a process which did not exit had from
    /// keel_process_service.lasting_memory, in the order in which they were made.
    [[nodiscard]] std::vector<std::string> lasting_memory(uint32_t index,
                                                          std::string_view name) const;

    /// Before any stack is asked for. The usual border leaves that of the run in force.
    void set_own_code(const OwnCode& border);
    /// One with no frames if the process has none of that number. For one thread at a time for each
    /// process.
    const keel_stack& stack(uint32_t index, uint32_t number);
    /// A worker's stack, continued into that of the thread which began its parallel region.
    const keel_stack& continued(const keel_stack& worker, const keel_stack& starter);

    /// Parents come before their children. Those outside the cut's ranks have no samples.
    [[nodiscard]] const std::deque<SampledProcess>& sampled_processes() const;
    /// Which of those is this process that recorded events.
    [[nodiscard]] std::optional<uint32_t> sampled_index(uint32_t index) const;
    /// Whether a companion was on in the process's settings.
    [[nodiscard]] bool expects_samples(uint32_t index) const;
    /// Those inside the cut, in pauses too. Several threads may call this at once.
    Samples samples_of(uint32_t sampled);
    [[nodiscard]] const SamplingTotals& sampling_totals() const;

    /// Without this, exporters find no messages and no path.
    void set_links(Links links);

    void on_progress(Progress progress);
    /// Up to date whenever progress is told.
    [[nodiscard]] const PassSoFar& pass_so_far() const;
    /// Tells whoever asked for progress. For passes that are made of calls of `read_process`.
    void tell_progress(double fraction) const;
    /// One process's events, in the order in which they are stored, whatever the cut says; only
    /// their self times are those within its window. Several threads may call this and
    /// `for_each_in` at once, for different processes.
    ProcessSummary read_process(uint32_t index, const Visitor& visit, const ProcessPass& how = {});
    void for_each_in(uint32_t index, keel_order order, const Visitor& visit, const Types& types);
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
