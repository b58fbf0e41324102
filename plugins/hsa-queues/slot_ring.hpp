// The packets of one queue whose completion we follow, each in a slot with a signal of ours.
//
// The slots form a ring that one producer fills at the tail and one consumer empties from the
// head, with no lock between them. The tail is always free, so its signal can be waited on before
// any packet uses it; that is why submitting needs no system call to wake anybody. When the slot
// after the tail is not free, the producer splices in new ones. Signals are made once and reused.
//
//     free --publish--> pending --retire--> retired --the head passes--> free
#pragma once

#include <atomic>

#include "clients.hpp"
#include "packets.hpp"
#include "runtime.hpp"
#include "signal_waiter.hpp"

namespace keel::hsa_queues {

inline constexpr size_t cache_line_bytes = 64;

/// Also clears its times. Otherwise a packet that gets none would show the previous packet's.
inline void rearm(hsa_signal_t signal) {
    memory_of(signal).start_ts = memory_of(signal).end_ts = 0;
    __atomic_store_n(&memory_of(signal).value, 1, __ATOMIC_SEQ_CST);
}

/// Throws if the runtime has none left.
hsa_signal_t make_signal(const Runtime& runtime, bool interrupts);

/// The clients' data follows it in memory.
struct alignas(Clients::data_alignment) Slot {
    enum State : uint8_t { free, pending, retired };

    std::atomic<State> state = free;
    bool is_ordered = false;  ///< it cannot complete before all earlier packets have
    /// Clients' packets follow it, so `timing_signal` is on it and `done` is on the last of those.
    bool has_trailer = false;
    /// An earlier tool may have put our signal on another packet.
    std::atomic<bool> may_be_displaced = false;
    uint16_t clients = 0;  ///< a bit for each client that still needs its on_complete
    Slot* next = nullptr;
    hsa_signal_t done{};
    hsa_signal_t timing_signal{};  ///< made when first needed
    uint64_t position = 0;         ///< packets written to the hardware's ring, this one included
    uint64_t submit_ns = 0;
    Packet packet{};  ///< as clients see it
    keel_hsa_dispatch dispatch{};

    [[nodiscard]] hsa_signal_t timed_signal() const { return has_trailer ? timing_signal : done; }
    void* data_of(const Client& client) {
        return reinterpret_cast<char*>(this + 1) + client.data_offset;
    }
};

class SlotRing {
public:
    /// Only the signals of a ring that `interrupts` can wake a thread. They are scarce: the driver
    /// gives a process 4096. Throws if the runtime has no signal left.
    SlotRing(const Runtime& runtime, size_t client_bytes, bool interrupts);
    SlotRing(const SlotRing&) = delete;
    SlotRing& operator=(const SlotRing&) = delete;

    /// The producer's: the slot that `publish` will hand over, once there is room behind it.
    [[nodiscard]] Slot& next_slot() const { return *tail_; }
    [[nodiscard]] bool has_room() const {
        return tail_->next->state.load(std::memory_order_acquire) == Slot::free;
    }
    /// Slow. Throws as the constructor does.
    void grow();
    void publish() {
        Slot* slot = std::exchange(tail_, tail_->next);
        slot->state.store(Slot::pending, std::memory_order_release);
        // The consumer's core was the last to write these.
        for (size_t offset = 0; offset < slot_bytes_; offset += cache_line_bytes)
            __builtin_prefetch(reinterpret_cast<char*>(tail_->next) + offset, 1);
    }
    void add_timing_signal(Slot& slot) const;

    /// Any thread's. False only if the oldest packet that has not been visited is still running,
    /// or there is none.
    [[nodiscard]] bool may_have_completed() const {
        // In this order: the consumer retires a slot, rearms it, and then moves the head.
        const Slot* head = head_;
        return has_fired(head->done) || head->state == Slot::retired || head_ != head;
    }

    // The rest is the consumer's.

    /// The last of the first `limit` completed slots before that position, or null.
    [[nodiscard]] const Slot* last_completed(size_t limit, uint64_t position = UINT64_MAX) const;
    [[nodiscard]] bool has_any_before(uint64_t position) const {
        const Slot* head = head_;
        return head->state == Slot::pending && head->position < position;
    }

    /// Visits completed slots in the order of their packets, up to one that `last_completed` gave,
    /// retires them and returns their number. Looking twice keeps a packet that completes meanwhile
    /// from being overtaken by a later one.
    template <class Visit>
    size_t retire_through(const Slot* last, Visit visit) {
        size_t count = 0;
        for (Slot* slot = head_; last != nullptr; slot = slot->next) {
            if (slot->state == Slot::pending && has_fired(slot->done)) {
                visit(*slot);
                retire(*slot);
                ++count;
            }
            if (slot == last) break;
        }
        free_retired();
        return count;
    }

    template <class Visit>
    void for_each_pending(Visit visit) {
        for (Slot* slot = head_; slot->state != Slot::free; slot = slot->next)
            if (slot->state == Slot::pending) visit(*slot);
    }

    /// Adds the signals that can be the next to fire.
    void list_next_signals(std::vector<hsa_signal_t>& signals) const;
    /// Frees every slot, once the queue that they were in is gone.
    void clear();
    /// Before the runtime goes. Leaves alone those that the GPU may still write. The slots are
    /// never freed, since the runtime's handler thread may be looking at one.
    void destroy_signals();

private:
    [[nodiscard]] Slot* make_slot() const;
    static void retire(Slot& slot);
    void free_retired();

    const Runtime& runtime_;
    size_t slot_bytes_;
    bool interrupts_;
    Slot* tail_;
    alignas(cache_line_bytes) std::atomic<Slot*> head_;
};

}  // namespace keel::hsa_queues
