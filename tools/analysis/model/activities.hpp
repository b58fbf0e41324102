// What each thread was doing at any time, and at any of its IDs. A kernel is recorded long after
// its launch, so this is what ties it to the range that launched it, and a GPU's idle time to the
// call that the host was in.
#pragma once

#include <trace/reader.hpp>
#include <unordered_map>
#include <utility>

#include "model/packed_log.hpp"

namespace keel::analysis {

/// It holds until the thread's next one.
struct Activity {
    uint64_t begin_ns = 0;
    keel_id first_id = 0;     ///< of the spans that begin meanwhile
    keel_id cause = 0;        ///< the span on another thread for which this one works, or 0
    uint32_t call = 0;        ///< the label of the outermost call or parallel region, or 0
    uint32_t range = 0;       ///< the innermost range, as a node of the RangeTree, or 0
    uint32_t stack = 0;       ///< that of the innermost span which has one, or 0
    uint32_t last_stack = 0;  ///< that of the latest, which may have ended
};

/// Each different nesting of ranges is a node. Node 0 is outside them all.
class RangeTree {
public:
    struct Node {
        uint32_t outer;  ///< always a lower number
        uint32_t label;
        uint32_t last_inner = 0;
    };

    /// Past a limit, the inner range is left out.
    uint32_t inside(uint32_t outer, uint32_t label);
    [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
    [[nodiscard]] bool is_full() const { return nodes_.size() == most_nodes; }

private:
    static constexpr size_t most_nodes = 1 << 18;

    std::vector<Node> nodes_{{0, 0}};
    std::unordered_map<uint64_t, uint32_t> numbers_;
};

/// One thread's activities. All are added before any is looked up.
class ActivityLog {
public:
    explicit ActivityLog(BlockStore& store) : log_(store) {}

    /// The caller fills it in.
    Activity& add() { return log_.add(); }

    Activity at_id(keel_id id) { return log_.seek<&Activity::first_id>(by_id_, id); }
    Activity at_time(uint64_t ns) { return log_.seek<&Activity::begin_ns>(by_time_, ns); }

    /// Calls `visit(begin_ns, end_ns, Activity)` for each part of the stretch.
    template <class Visit>
    void walk(uint64_t begin_ns, uint64_t end_ns, Visit visit) {
        while (begin_ns < end_ns) {
            const Activity activity = at_time(begin_ns);
            const uint64_t until_ns = std::min(end_ns, log_.next_of<&Activity::begin_ns>(by_time_));
            visit(begin_ns, until_ns, activity);
            begin_ns = until_ns;
        }
    }

    bool has_ranges = false;

private:
    PackedLog<Activity, 8> log_;
    LogCursor by_id_;
    LogCursor by_time_;
};

/// The ranges that a launch belongs to.
struct LaunchRanges {
    /// Nodes of the RangeTree, the innermost first: one for each thread that it was launched for.
    std::array<uint32_t, 4> nodes{};
    uint32_t count = 0;
    bool is_borrowed = false;  ///< from the thread that its own is taken to work for
    bool is_unknown = false;   ///< its parent is not in the trace
    uint32_t stack = 0;        ///< of the call that launched it
    uint64_t launched_ns = 0;  ///< when that began
    uint32_t call = 0;         ///< its label; 0 if the launch was in no recorded call
};

/// All threads' activities.
class Activities {
public:
    Activities(BlockStore& store, uint32_t main_tid) : store_(store), main_tid_(main_tid) {}

    ActivityLog& of_thread(uint32_t tid) { return logs_.try_emplace(tid, store_).first->second; }
    void note_owner(keel_id id, ActivityLog& log) { owners_[trace::id_block_of(id)] = &log; }
    /// For an event that is no thread span, and yet may be the parent of a launch.
    void note_parent(keel_id id, keel_id parent);
    /// The thread span that stands behind `id`, as far as the latest events tell.
    [[nodiscard]] keel_id span_behind(keel_id id) const;

    /// These come after the pass.
    LaunchRanges ranges_of(keel_id launcher);
    /// The thread whose ranges this one is in. One that has none of its own works for the main
    /// thread, as PyTorch's backward pass does, or for the only thread that has any.
    ActivityLog& ranges_thread(ActivityLog& own);

    RangeTree tree;

private:
    ActivityLog* owner_of(keel_id id);

    BlockStore& store_;
    uint32_t main_tid_;
    std::unordered_map<uint32_t, ActivityLog> logs_;
    std::unordered_map<uint64_t, ActivityLog*> owners_;  // by block of IDs
    std::pair<uint64_t, ActivityLog*> last_owner_{UINT64_MAX, nullptr};
    std::vector<std::pair<keel_id, keel_id>> parents_;  // by the low bits of the ID
    std::optional<ActivityLog*> lender_;
};

}  // namespace keel::analysis
