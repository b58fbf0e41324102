// One intercepted queue: shows its packets to the clients, and follows them to their completion.
//
// The GPU writes a packet's times to its completion signal, so a packet that a client wants gets a
// signal of ours, from one of two slot rings:
//
// - `polled`, if the program gave the packet no signal. Nobody waits for it, so this ring is swept
//   every few milliseconds, and whenever the program looks at a signal.
// - `interrupting` otherwise. Its signals wake our thread, which passes the times and the
//   completion on to the program's signal. While any such packet is in flight, every later one
//   with a signal goes here too, so that the program sees them complete in the GPU's order.
//
// No packet is added unless a client inserts some, so kernels that overlap without Keel still do.
#pragma once

#include <memory>
#include <optional>
#include <support/slow_steps.hpp>

#include "kernels.hpp"
#include "packet_timer.hpp"
#include "slot_ring.hpp"
#include "writers.hpp"

namespace keel::hsa_queues {

/// What all queues share, from one hsa_init to the matching shutdown.
struct SessionState {
    Host host;
    const Clients& clients;
    Runtime runtime;
    support::SlowSteps slow{host};
    support::TimeRepairs repairs{host, "kernels"};
    Kernels kernels{host, runtime, clients};
    /// Null if no plugin keeps threads' streams.
    const keel_hsa_streams* streams = host.service<keel_hsa_streams>(KEEL_HSA_STREAMS_SERVICE);
    /// Of the thread that completes packets; from the first queue until the shutdown.
    std::optional<SignalWaiter> waiter{};
    std::atomic<uint32_t> own_tid = 0;  ///< of that thread; used where a packet's writer is unknown
    std::atomic<bool> is_finished = false;      ///< clients see no more packets
    std::atomic<bool> is_shut_down = false;     ///< packets pass untouched
    std::atomic<bool> missed_a_kernel = false;  ///< since it was finished
};

/// They outlive their queue and are reused by a later one, since a thread may be waiting on their
/// signals.
struct SlotRings {
    explicit SlotRings(const SessionState& state)
        : polled(state.runtime, state.clients.data_bytes(), false),
          interrupting(state.runtime, state.clients.data_bytes(), true) {}

    /// Whether both can take a packet.
    [[nodiscard]] bool are_ready() const {
        return polled.has_room() && interrupting.has_room() &&
               interrupting.next_slot().timing_signal.handle != 0;
    }
    /// Slow. Throws if the runtime has no signal left.
    void make_ready();

    SlotRing polled;
    SlotRing interrupting;
    SlotRings* older = nullptr;  ///< the session's list of them all
};

/// While one exists, the calling thread is in the middle of the service's own work. A client that
/// it calls may then look at a signal, and that must not start a sweep.
class InsideService {
public:
    InsideService() { ++depth; }
    ~InsideService() { --depth; }
    InsideService(const InsideService&) = delete;
    InsideService& operator=(const InsideService&) = delete;

    static bool now() { return depth != 0; }

private:
    static inline constinit thread_local int depth [[gnu::tls_model("initial-exec")]] = 0;
};

class Queue {
public:
    static constexpr size_t sweep_batch = 64;

    Queue(SessionState& state, SlotRings& slot_rings, const keel_hsa_agent& agent,
          hsa_queue_t* handle);

    [[nodiscard]] const hsa_queue_t* handle() const { return handle_; }
    [[nodiscard]] const keel_hsa_queue& description() const { return description_; }
    [[nodiscard]] SlotRings& slot_rings() const { return slot_rings_; }

    /// The calling thread has taken the slots from `first` up to `end`.
    void reserved(uint64_t first, uint64_t end);

    /// An hsa_amd_queue_intercept_handler. The runtime holds the queue's lock around it.
    static void intercept(const void* packets, uint64_t count, uint64_t index, void* queue,
                          hsa_amd_queue_intercept_packet_writer write) noexcept;

    // The consumer's side: the caller keeps these from overlapping, across all queues.

    /// Each completes a batch of what the GPU has finished in its own slot ring, and the earlier
    /// packets of the other ring. It returns the size of the batch.
    size_t sweep_polled() { return sweep(slot_rings_.polled, slot_rings_.interrupting); }
    size_t sweep_interrupting() { return sweep(slot_rings_.interrupting, slot_rings_.polled); }
    [[nodiscard]] bool has_unreported_packets();
    /// Tells the clients that the packets still in flight will not be reported.
    void abandon_pending();

private:
    using PacketWriter = hsa_amd_queue_intercept_packet_writer;
    struct Inserter : keel_hsa_inserter {
        Inserter() : keel_hsa_inserter{sizeof(keel_hsa_inserter), add} {}

        /// `packet_room` is the most packets on both sides together.
        void reset(uint32_t packet_room) {
            room = packet_room;
            before_count = after_count = 0;
        }
        [[nodiscard]] bool is_used() const { return before_count + after_count != 0; }
        static int add(const keel_hsa_inserter* base, const void* before, uint32_t before_count,
                       const void* after, uint32_t after_count);

        uint32_t room = 0;
        uint32_t before_count = 0;
        uint32_t after_count = 0;
        Packet before[KEEL_HSA_MAX_INSERTED]{};
        Packet after[KEEL_HSA_MAX_INSERTED]{};  ///< filled from its end
    };
    struct Checkpoint {
        const Slot* slot;
        uint64_t position;
    };
    /// A checkpoint is set for each such share of the ring.
    static constexpr size_t checkpoints_per_ring = 16;
    /// A full hardware ring must keep the runtime's spare slot and its retry packet, and allow for
    /// a lagging read index.
    static constexpr uint64_t ring_margin = 3;
    /// A kernel must fit the hardware's ring together with all that clients insert around it. They
    /// cannot have the margin, the kernel's slot, its closing barrier's, or one that is kept spare.
    static constexpr uint32_t packets_not_for_clients = ring_margin + 3;

    bool lets_pass(const Packet& packet);
    [[nodiscard]] const Packet& ring_slot(uint64_t index) const {
        return static_cast<const Packet*>(handle_->base_address)[index & (handle_->size - 1)];
    }
    [[nodiscard]] bool is_in_ring(const Packet& packet, uint64_t index) const;
    void rewrite_one(const Packet& packet, uint64_t index, PacketWriter write);
    void rewrite_batch(const Packet* packets, uint64_t count, uint64_t index, PacketWriter write);
    void rewrite_or_pass(const Packet& packet, uint64_t index);
    void hand_over(PacketWriter write);
    void rewrite(const Packet& packet, const std::optional<Writer>& writer);
    [[nodiscard]] keel_id parent_for(const Writer& writer) const;
    void ask_clients(Slot& slot, keel_hsa_packet_kind kind, uint64_t number, const Writer& writer);
    void follow(Slot& slot, const Packet& packet, bool is_interrupting);
    [[nodiscard]] bool needs_checkpoint() const {
        return written_ + output_.size() >= next_checkpoint_;
    }
    uint64_t known_read_position();
    void wait_for_room(uint64_t next_index);
    void wait_for_interrupting_slots();

    size_t sweep(SlotRing& slots, SlotRing& other);
    void complete(Slot& slot, const SlotRing& slots);
    void tell_clients(Slot& slot, const keel_hsa_completion& completion);

    // The producer's. `lets_pass` reads these for every packet, so they share a cache line.
    const keel_type* gates_[2];  ///< of barriers, and of kernels
    uint64_t written_ = 0;       ///< packets of earlier calls
    uint64_t pass_limit_ = 0;    ///< until so many are written, the ring needs no attention

    SessionState& state_;
    SlotRings& slot_rings_;
    hsa_queue_t* handle_;
    const keel_hsa_queue& description_;
    const bool checks_signals_;
    Writers writers_;

    // The producer's.
    std::vector<Packet> output_;  ///< what replaces the packets of one call
    Inserter inserter_;           ///< here, since it would fill a small stack
    uint64_t read_ = 0;           ///< packets known to have left the hardware's ring
    std::array<Checkpoint, 2 * checkpoints_per_ring> checkpoints_{};
    uint64_t next_checkpoint_ = handle_->size / checkpoints_per_ring;  ///< a position
    uint64_t checkpoints_set_ = 0;
    uint64_t checkpoints_passed_ = 0;
    uint64_t stuck_at_ = UINT64_MAX;  ///< the read position at which waiting for room was given up
    uint64_t interrupting_stuck_at_ = UINT64_MAX;
    bool may_be_late_ = false;  ///< the runtime may be handing us packets of earlier doorbells

    // Both sides'.
    alignas(cache_line_bytes) std::atomic<uint64_t> completed_position_ = 0;
    std::atomic<uint32_t> interrupting_in_flight_ = 0;

    alignas(cache_line_bytes) PacketTimer timer_;  ///< the consumer's
};

}  // namespace keel::hsa_queues
