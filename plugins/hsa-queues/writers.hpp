// Which thread wrote each packet of a queue, and what that thread was doing.
//
// A doorbell hands over every packet that is ready, whoever wrote it, and HIP shares a few queues
// among all of its streams. So a thread's context is noted when it takes a slot, by moving the
// queue's write index, and is looked up by that index when the packet is handed over.
#pragma once

#include <keel/ext/hsa_streams.h>

#include <array>
#include <atomic>
#include <optional>
#include <utility>

namespace keel::hsa_queues {

struct Writer {
    keel_id parent;  ///< the span that was open when it took the slot
    keel_hsa_stream stream;
    uint32_t tid;
};

/// A slot's writer normally goes into a small ring, which needs no atomic read-modify-write. If the
/// slot is so far ahead of those handed over that its entry is still in use, it goes into a map.
class Writers {
public:
    explicit Writers(uint32_t queue_number);

    /// Any thread, before it makes the packet valid. It takes no lock.
    void add(uint64_t index, const Writer& writer) {
        Entry& entry = entries_[index % entries_.size()];
        if (entry.turn.load(std::memory_order_acquire) != index) return add_to_map(index, writer);
        entry.writer = writer;
        entry.turn.store(index + 1, std::memory_order_release);
    }

    // For the thread that hands packets over.

    /// Empty if we did not see the slot being reserved. A slot that is asked for twice in a row, as
    /// when another tool turns its packet into several, gives the same answer.
    const std::optional<Writer>& take(uint64_t index) {
        if (std::exchange(last_index_, index) == index) return last_;
        Entry& entry = entries_[index % entries_.size()];
        if (entry.turn.load(std::memory_order_acquire) == index + 1)
            last_ = entry.writer;
        else
            take_from_map(index);
        entry.turn.store(index + entries_.size(), std::memory_order_release);
        return last_;
    }
    /// Whether packets may pass without a `take`. The ring needs none, but the map would grow.
    [[nodiscard]] bool may_skip() const { return added_.load(std::memory_order_relaxed) == taken_; }

private:
    static constexpr int index_bits = 44;
    static constexpr size_t entry_count = 64;

    struct Entry {
        /// The index of the slot that it waits for, or one more once it holds that slot's writer.
        std::atomic<uint64_t> turn;
        Writer writer;
    };

    void add_to_map(uint64_t index, const Writer& writer);
    void take_from_map(uint64_t index);

    uint64_t first_key_;
    std::atomic<uint64_t> added_ = 0;  ///< to the map
    uint64_t taken_ = 0;
    uint64_t last_index_ = UINT64_MAX;
    std::optional<Writer> last_;
    std::array<Entry, entry_count> entries_{};
};

}  // namespace keel::hsa_queues
