// All ranks' exchanges are read together in the order of time, so only those in flight are kept.
//
// The messages of a channel match in the order of posting. A pause or a loss hides some of them,
// and would shift all later pairs by one. So after a hole, a send that the hole may have received
// is given up, and so is a receive that was over before the next send began.
#include "path/matching.hpp"

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

namespace keel::analysis {
namespace {

/// Sides whose partners never come would take memory without end.
constexpr size_t most_waiting = 600'000;
constexpr size_t longest_turn = 32;
constexpr uint32_t no_node = UINT32_MAX;

/// The ranks, the group and the tag. A collective has no ranks.
using Key = std::array<uint64_t, 3>;
struct KeyHash {
    size_t operator()(const Key& key) const {
        return (key[0] * 0x9e3779b97f4a7c15 + key[1]) * 0xbf58476d1ce4e5b9 + key[2];
    }
};

bool begins_late(const Trail& trail) {
    return !trail.recorded.empty() && trail.recorded[0].begin_ns > trail.life.begin_ns;
}

class Matcher {
public:
    Matcher(const RunTrails& run, MatchVisitor& visitor, bool clocks_agree)
        : run_(run), visitor_(visitor), clocks_agree_(clocks_agree), readers_(run.all.size()) {
        std::map<int64_t, std::vector<Stretch>> lives;
        for (const auto& trail : run.all)
            if (trail->rank >= 0 && !trail->exchanges.is_empty())
                lives[trail->rank].push_back(trail->life);
        const bool has_holes = std::ranges::any_of(run.all, [](const auto& trail) {
            return trail->recorded.size() > 1 || begins_late(*trail);
        });
        if (!has_holes)
            sides_in_turn_ =
                std::clamp<size_t>(most_waiting / 4 / (run.all.size() + 1), 1, longest_turn);
        for (const auto& [rank, of_rank] : lives) {
            uint64_t ns = 0;
            for (const Stretch& life : of_rank) ns += life.end_ns - life.begin_ns;
            // Two jobs that ran side by side cannot be told apart.
            if (ns == length_of(union_of(of_rank))) ranks_.insert(static_cast<uint64_t>(rank));
        }
    }

    void run() {
        for (uint32_t process = 0; process < readers_.size(); ++process)
            if (read_next(process)) order_.emplace_back(readers_[process].next.begin_ns, process);
        std::ranges::sort(order_);
        while (!order_.empty()) {
            const uint32_t process = order_[0].second;
            if (take_turn(process)) {
                sink({readers_[process].next.begin_ns, process});
            } else {
                const Entry last = order_.back();
                order_.pop_back();
                if (!order_.empty()) sink(last);
            }
        }
        give_up_all();
    }

private:
    using Entry = std::pair<uint64_t, uint32_t>;  ///< a time and a process

    struct Reader {
        Side next{};
        LogCursor cursor{0};
        size_t stretch =
            0;  ///< of the trail's recorded ones, the first that does not end before `next`
        uint64_t blind_until_ns = 0;  ///< it may have received anything that was sent before this
    };
    struct Node {
        Side side;
        uint32_t next;
    };
    struct Queue {
        uint32_t first = no_node;
        uint32_t last = no_node;
        uint32_t count = 0;
    };

    /// Returns whether the process has more. Only holes call for the exact order of time, and to
    /// take several sides in a turn is far quicker with thousands of ranks.
    bool take_turn(uint32_t process) {
        const size_t most = has_given_up_ ? 1 : sides_in_turn_;
        for (size_t count = 0; count < most; ++count) {
            take(readers_[process].next);
            if (!read_next(process)) return false;
        }
        return true;
    }

    /// Replaces the top of the heap.
    void sink(Entry entry) {
        size_t at = 0;
        for (size_t child = 1; child < order_.size(); child = 2 * at + 1) {
            child += child + 1 < order_.size() && order_[child + 1] < order_[child];
            if (!(order_[child] < entry)) break;
            order_[std::exchange(at, child)] = order_[child];
        }
        order_[at] = entry;
    }

    bool read_next(uint32_t process) {
        Trail& trail = run_[process];
        Reader& reader = readers_[process];
        const bool is_first = reader.cursor.block == 0 && reader.cursor.index == 0;
        const Exchange* next = trail.exchanges.next(reader.cursor);
        if (next == nullptr) {
            trail.exchanges.close();
            return false;
        }
        const size_t before = reader.stretch;
        while (reader.stretch + 1 < trail.recorded.size() &&
               trail.recorded[reader.stretch + 1].begin_ns <= next->begin_ns)
            ++reader.stretch;
        if (reader.stretch != before || (is_first && begins_late(trail)))
            reader.blind_until_ns = next->begin_ns + trail.shift_ns;
        reader.next = {*next,
                       process,
                       static_cast<int32_t>(trail.rank),
                       trail.text(next->posting_line),
                       trail.text(next->waiting_line),
                       trail.text(next->name),
                       reader.blind_until_ns != 0};
        reader.next.begin_ns += trail.shift_ns;
        reader.next.wait_begin_ns += trail.shift_ns;
        reader.next.wait_end_ns += trail.shift_ns;
        return true;
    }

    void take(const Side& side) {
        const auto rank = static_cast<uint64_t>(side.rank);
        if (nodes_.size() - free_count_ >= most_waiting) give_up_all();
        if (side.kind == KEEL_EXCHANGE_UNKNOWN || !ranks_.contains(rank))
            visitor_.on_unmatched(side);
        else if (side.kind > KEEL_EXCHANGE_RECEIVE)
            take_member(side);
        else if (!ranks_.contains(side.peer))
            visitor_.on_unmatched(side);
        else
            take_message(side, side.kind == KEEL_EXCHANGE_SEND ? rank << 32 | side.peer
                                                               : uint64_t{side.peer} << 32 | rank);
    }

    [[nodiscard]] bool can_be_pair(const Side& send, const Side& receive) const {
        if (!clocks_agree_) return true;
        if (send.begin_ns < readers_[receive.process].blind_until_ns && receive.follows_hole &&
            receive.begin_ns >= readers_[receive.process].blind_until_ns)
            return false;
        const bool is_certain = !send.follows_hole && !receive.follows_hole && !has_given_up_;
        return is_certain || send.begin_ns <= receive.wait_end_ns;
    }

    void take_message(const Side& side, uint64_t ranks) {
        const auto channel = queues_.try_emplace({ranks, side.group, side.tag}).first;
        Queue& queue = channel->second;
        const bool sends = side.kind == KEEL_EXCHANGE_SEND;
        while (queue.count != 0 && nodes_[queue.first].side.kind != side.kind) {
            const Side& other = pop(queue);
            const Side& send = sends ? side : other;
            const Side& receive = sends ? other : side;
            if (can_be_pair(send, receive)) {
                visitor_.on_message(send, receive);
                if (queue.count == 0) queues_.erase(channel);
                return;
            }
            visitor_.on_unmatched(other);
        }
        push(queue, side);
    }

    void take_member(const Side& side) {
        const uint64_t count = side.members != 0 ? side.members : run_.rank_count;
        if (count > ranks_.size()) return visitor_.on_unmatched(side);
        const auto entry = queues_.try_emplace({UINT64_MAX, side.group, side.tag}).first;
        push(entry->second, side);
        if (entry->second.count < count) return;
        members_.clear();
        while (entry->second.count != 0) members_.push_back(pop(entry->second));
        queues_.erase(entry);
        // A kernel's group is only a guess, and the kernels of one collective run at the same time.
        if (!side.is_kernel() || std::ranges::max(members_, {}, &Side::begin_ns).begin_ns <=
                                     std::ranges::min(members_, {}, &Side::wait_end_ns).wait_end_ns)
            return visitor_.on_collective(members_);
        for (const Side& member : members_) visitor_.on_unmatched(member);
    }

    void push(Queue& queue, const Side& side) {
        uint32_t node = free_;
        if (node != no_node) {
            free_ = nodes_[node].next;
            --free_count_;
            nodes_[node] = {side, no_node};
        } else {
            node = static_cast<uint32_t>(nodes_.size());
            nodes_.push_back({side, no_node});
        }
        (queue.count++ != 0 ? nodes_[queue.last].next : queue.first) = node;
        queue.last = node;
    }

    /// It stays valid until the next push.
    const Side& pop(Queue& queue) {
        const uint32_t node = queue.first;
        queue.first = std::exchange(nodes_[node].next, free_);
        --queue.count;
        free_ = node;
        ++free_count_;
        return nodes_[node].side;
    }

    void give_up_all() {
        for (auto& [key, queue] : queues_)
            while (queue.count != 0) visitor_.on_unmatched(pop(queue));
        queues_.clear();
        has_given_up_ = true;
    }

    const RunTrails& run_;
    MatchVisitor& visitor_;
    const bool clocks_agree_;
    boost::unordered_flat_set<uint64_t> ranks_;  // those that can be matched
    std::vector<Reader> readers_;
    std::vector<Entry> order_;  // a heap, with the earliest on top
    boost::unordered_flat_map<Key, Queue, KeyHash> queues_;
    std::vector<Node> nodes_;
    uint32_t free_ = no_node;
    size_t free_count_ = 0;
    std::vector<Side> members_;
    size_t sides_in_turn_ = 1;
    bool has_given_up_ = false;
};

}  // namespace

void match(const RunTrails& run, MatchVisitor& visitor, bool clocks_agree) {
    Matcher(run, visitor, clocks_agree).run();
}

}  // namespace keel::analysis
