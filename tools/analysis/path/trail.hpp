// A trail is all that the critical path needs of one process: what each thread and each GPU stream
// did when, and what can end their waits. It outlives the process's analysis, and takes a few bytes
// for each call, kernel and wait. The window has not cut its times.
#pragma once

#include <analysis/partial_report.hpp>
#include <base/text.hpp>
#include <deque>

#include "model/packed_log.hpp"

namespace keel::analysis {

using trace::Stretch;

/// A row of the breakdown is one of these, at one line.
enum class PathState : uint8_t {
    not_recorded,
    waiting,  ///< for something that the trace does not show
    start_up,
    computing,
    blocked,
    waiting_for_core,
    launching,
    in_runtime,
    on_gpu,
    copying,
    communicating,
};
const char* name_of(PathState state);

/// Shared by the trails of a run. Any thread may call any function.
class TrailStore {
public:
    explicit TrailStore(const std::filesystem::path& directory);

    /// Equal texts get the same number, and "" gets 0. Which number is a matter of chance.
    uint32_t intern(std::string_view text);
    const std::string& text(uint32_t number);

    BlockStore blocks;

private:
    std::mutex mutex_;
    std::deque<std::string> texts_{""};
    std::unordered_map<std::string_view, uint32_t> numbers_{{"", 0}};
};

/// A track is the index of a thread or, with this bit, of a stream. Track 0 is the main thread.
inline constexpr uint32_t stream_bit = 1U << 31;

// In the records below, a line or a name is an index of Trail::texts.

/// What a thread does until its next step.
struct Step {
    enum Kind : uint8_t {
        unknown,
        between_spans,  ///< of a thread other than the main one
        computing,
        region,  ///< it starts or ends one
        thread_wait,
        system_wait,
        // The rest are calls, and take in whatever is nested in them.
        launch,
        copy,
        other_call,
        gpu_wait,
        start_up,
        shut_down,
        communication,
    };
    static constexpr uint64_t has_key_bit = 16;

    uint64_t begin_ns;
    uint64_t key;  ///< that of the last wait which had one, since that packs best
    uint64_t line;
    uint64_t code;  ///< its name, whether `key` is its own, and its kind

    static uint64_t code_of(Kind kind, uint32_t name) { return uint64_t{name} << 5 | kind; }
    [[nodiscard]] Kind kind() const { return static_cast<Kind>(code % has_key_bit); }
    [[nodiscard]] uint64_t name() const { return code >> 5; }
    [[nodiscard]] bool has_key() const { return (code & has_key_bit) != 0; }
    void set_kind(Kind new_kind) { code += uint64_t{new_kind} - kind(); }
};

struct TrailSample {
    uint64_t begin_ns;  ///< when it was taken
    uint64_t weight_ns;
    uint32_t line;
    uint32_t name;
    uint32_t state;         ///< PathState
    uint32_t awaits_other;  ///< it is blocked where another process may release it
};

/// A kernel, copy or fill.
struct StreamStep {
    uint64_t begin_ns;
    uint64_t end_ns;
    uint64_t launched_ns;  ///< when its call began; `begin_ns` if it has none
    uint64_t line;
    uint64_t name;
    uint8_t state;  ///< PathState
    uint8_t has_call;
    uint16_t unused;
    uint32_t thread;  ///< the track that launched it
};

/// From `begin_ns` on, a stream's work waits for what another had been given by `recorded_ns`.
struct StreamWait {
    uint64_t begin_ns;
    uint64_t recorded_ns;
    uint64_t stream;
};

/// Something that may end the waits for `key`.
struct Signal {
    uint64_t begin_ns;
    uint64_t key;
    uint64_t track;

    /// Only the GPU's work that this thread's call waits for has this key.
    static uint64_t gpu_key(uint32_t thread) { return uint64_t{1} << 63 | thread; }
};

/// A keel_exchange, with tracks for its threads.
struct Exchange {
    uint64_t begin_ns;  ///< when it was posted
    uint64_t wait_begin_ns;
    uint64_t wait_end_ns;
    uint64_t group;
    uint64_t tag;
    uint64_t bytes;
    uint32_t peer;
    uint32_t members;
    uint16_t kind;  ///< keel_exchange_kind
    uint16_t posting_line;
    uint16_t waiting_line;
    uint16_t name;
    uint32_t posting_track;
    uint32_t waiting_track;
};

struct ThreadTrail {
    explicit ThreadTrail(BlockStore& store) : steps(store), samples(store) {}

    uint32_t tid = 0;
    /// It waits for other ranks beside a main thread that does so too, and is in no team.
    bool is_listener = false;
    PackedLog<Step> steps;
    PackedLog<TrailSample> samples;  ///< outside the waits that its events show
    LogCursor step_cursor;
    LogCursor sample_cursor;
};

/// Operations that overlap are in different trails of the same stream.
struct StreamTrail {
    explicit StreamTrail(BlockStore& store) : steps(store) {}

    uint32_t gpu = 0;
    uint32_t stream = 0;
    uint32_t gpu_name = 0;
    PackedLog<StreamStep, 4> steps;
    LogCursor by_begin;
    LogCursor by_launch;
};

struct StreamWaits {
    explicit StreamWaits(BlockStore& store) : log(store) {}

    PackedLog<StreamWait> log;
    LogCursor cursor;
};

/// The moment at which the path goes on along another track.
struct PathPoint {
    uint64_t ns = 0;
    uint32_t track = 0;
};

struct Trail {
    /// A GPU's clock and its host's differ by up to this.
    static constexpr uint64_t skew_ns = 100'000;

    explicit Trail(std::shared_ptr<TrailStore> shared)
        : store(std::move(shared)), signals(store->blocks), exchanges(store->blocks) {}

    /// The end of all the work that `stream` had been given by `host_ns`, and of all that this had
    /// to wait for. Work that ends well after `limit_ns` cannot be meant, and is left out.
    PathPoint end_of_work(uint32_t stream, uint64_t host_ns, uint64_t limit_ns, int depth = 0);
    /// The same for one trail's work alone.
    PathPoint end_of_lane(uint32_t index, uint64_t host_ns, uint64_t limit_ns);
    /// The same for just the waits that `stream` was given within `when`.
    PathPoint end_of_waits(uint32_t stream, Stretch when, uint64_t limit_ns, int depth = 0);

    /// Its number in the store.
    [[nodiscard]] uint32_t text(uint64_t index) const { return texts.at(index); }

    std::shared_ptr<TrailStore> store;
    std::string key;
    std::string host;
    int64_t rank = -1;
    bool has_events = false;
    uint64_t shift_ns = 0;  ///< from its times to the run's, modulo 2^64
    Stretch life;
    std::vector<Stretch> recorded;
    std::vector<uint32_t> texts{0};
    std::vector<std::unique_ptr<ThreadTrail>> threads;
    std::vector<std::unique_ptr<StreamTrail>> streams;
    std::multimap<uint32_t, uint32_t> lanes;  ///< the indices of `streams`, by stream
    std::map<uint32_t, StreamWaits> stream_waits;
    PackedLog<Signal> signals;
    PackedLog<Exchange, 1> exchanges;
};

/// `load_trail` throws std::runtime_error if the input is cut short or damaged.
void save_trail(const Trail& trail, std::ostream& out);
std::shared_ptr<Trail> load_trail(std::istream& in, const std::shared_ptr<TrailStore>& store);

}  // namespace keel::analysis
