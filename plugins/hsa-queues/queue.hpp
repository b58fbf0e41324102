// One intercepted queue: shows its packets to the clients, and follows them to their completion.
//
// A packet's times are written to its completion signal, so a packet that a client wants gets one
// of ours. If the program gave it none, nobody waits: it goes to the quiet lane, which is swept
// now and then. Otherwise it goes to the prompt lane, whose signals interrupt, and we pass its
// times and its completion on to the program's signal. While any such packet is in flight, every
// later one with a signal takes the same way, so that the program sees them in the GPU's order.
// No packet is added unless a client inserts some, so what overlaps untraced still overlaps.
#pragma once

#include <memory>
#include <optional>

#include "kernels.hpp"
#include "lane.hpp"

namespace keel::hsa_queues {

/// What the queues of one life of the runtime share.
struct Shared {
    Host host;
    const Clients& clients;
    Runtime runtime;
    Kernels kernels{host, runtime, clients};
    /// Of the thread that completes packets; from the first queue until the shutdown.
    std::optional<Sleeper> sleeper{};
    std::atomic<bool> is_finished = false;      ///< clients see no more packets
    std::atomic<bool> is_shut_down = false;     ///< packets pass untouched
    std::atomic<bool> missed_a_kernel = false;  ///< since it was finished
};

/// They outlive their queue and serve the next, since a thread may be waiting on their signals.
struct Lanes {
    explicit Lanes(const Shared& shared)
        : quiet(shared.runtime, shared.clients.data_bytes(), false),
          prompt(shared.runtime, shared.clients.data_bytes(), true) {}

    Lane quiet;
    Lane prompt;
};

class Queue {
public:
    static constexpr size_t sweep_batch = 64;

    Queue(Shared& shared, Lanes& lanes, const keel_hsa_agent& agent, hsa_queue_t* handle);

    [[nodiscard]] const hsa_queue_t* handle() const { return handle_; }
    [[nodiscard]] const keel_hsa_queue& description() const { return description_; }
    [[nodiscard]] Lanes& lanes() const { return lanes_; }

    /// An hsa_amd_queue_intercept_handler. The runtime holds the queue's lock around it.
    static void intercept(const void* packets, uint64_t count, uint64_t index, void* queue,
                          hsa_amd_queue_intercept_packet_writer write) noexcept;

    // The consumer's side: the caller keeps these from overlapping, across all queues.

    /// Each completes a batch of what the GPU has finished, and returns how many that were.
    size_t sweep_quiet();
    size_t sweep_prompt();
    [[nodiscard]] bool owes_clients();
    /// Tells the clients that what is still in flight will not be reported.
    void give_up();

private:
    struct Inserter;
    struct Checkpoint {
        const Slot* slot;
        uint64_t position;
    };
    /// A checkpoint is set for each such share of the ring.
    static constexpr size_t checkpoints_per_ring = 16;
    /// A full ring must keep the runtime's spare slot and its retry packet, and allow for a lagging
    /// read index.
    static constexpr uint64_t ring_margin = 3;

    bool lets_pass(const Packet& packet);
    void rewrite_all(std::span<const Packet> packets, uint64_t index);
    void rewrite(const Packet& packet);
    void ask_clients(Slot& slot, keel_hsa_packet_kind kind, uint64_t number, Inserter& inserter);
    void follow(Slot& slot, bool is_prompt, const Inserter& inserter);
    [[nodiscard]] uint64_t next_checkpoint() const;
    [[nodiscard]] bool needs_checkpoint() const {
        return written_ + output_.size() >= next_checkpoint();
    }
    uint64_t known_read_position();
    void wait_for_room(uint64_t next_index);
    void wait_for_prompt_slots();

    void complete(Slot& slot);
    void tell_clients(Slot& slot, const keel_hsa_completion& completion);

    // All that `lets_pass` needs, in one cache line. The producer's.
    const keel_type* gates_[2];  ///< of barriers, and of kernels
    uint64_t written_ = 0;       ///< packets of earlier calls
    uint64_t pass_limit_ = 0;    ///< until so many are written, the ring needs no attention

    Shared& shared_;
    Lanes& lanes_;
    hsa_queue_t* handle_;
    const keel_hsa_queue& description_;
    decltype(hsa_amd_profiling_get_dispatch_time)* dispatch_time_;

    // The producer's.
    std::vector<Packet> output_;  ///< what replaces the packets of one call
    uint64_t read_ = 0;           ///< as many have surely left the hardware's ring
    std::array<Checkpoint, 2 * checkpoints_per_ring> checkpoints_{};
    uint64_t checkpoints_set_ = 0;
    uint64_t checkpoints_passed_ = 0;
    uint64_t stuck_at_ = UINT64_MAX;  ///< the read position at which waiting for room was given up
    uint64_t prompt_stuck_at_ = UINT64_MAX;
    bool may_be_late_ = false;  ///< the runtime may be handing us packets of earlier doorbells

    // Both sides'.
    alignas(64) std::atomic<uint64_t> completed_position_ = 0;
    std::atomic<uint32_t> prompt_in_flight_ = 0;
};

}  // namespace keel::hsa_queues
