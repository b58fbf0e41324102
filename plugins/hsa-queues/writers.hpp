// Which thread wrote each packet of a queue, and what that thread was doing.
//
// A doorbell hands over every packet that is ready, whoever wrote it, and HIP shares a few queues
// among all of its streams. So a thread's context is noted when it takes a slot, by moving the
// queue's write index, and is looked up by that index when the packet is handed over.
#pragma once

#include <keel/ext/hsa_streams.h>

#include <atomic>
#include <optional>

namespace keel::hsa_queues {

struct Writer {
    keel_id parent;  ///< the span that was open when it took the slot
    keel_hsa_stream stream;
    uint32_t tid;
};

class Writers {
public:
    explicit Writers(uint32_t queue_number) : first_key_(uint64_t{queue_number} << index_bits) {}

    /// Any thread, before it makes the packets valid. It takes no lock.
    void add(uint64_t first_index, uint64_t count, const Writer& writer);

    // For the thread that hands packets over.

    /// Nothing if the slot was taken unseen. A slot that is asked for twice in a row, as when
    /// another tool turns its packet into several, gives the same answer.
    const std::optional<Writer>& take(uint64_t index);
    [[nodiscard]] uint64_t last_index() const { return last_index_; }
    [[nodiscard]] bool is_empty() const { return added_.load(std::memory_order_relaxed) == taken_; }

private:
    static constexpr int index_bits = 44;

    uint64_t first_key_;
    std::atomic<uint64_t> added_ = 0;
    uint64_t taken_ = 0;
    uint64_t last_index_ = UINT64_MAX;
    std::optional<Writer> last_;
};

}  // namespace keel::hsa_queues
