// Gives the completed packets of one queue their times, checked and if need be repaired.
#pragma once

#include <support/gpu_times.hpp>

#include "slot_ring.hpp"

namespace keel::hsa_queues {

/// Belongs to the consumer's side of its queue.
class PacketTimer {
public:
    PacketTimer(Host host, const Runtime& runtime, support::TimeRepairs& repairs, hsa_agent_t gpu);

    [[nodiscard]] bool has_looked_at(const Slot& slot) const {
        return slot.position <= looked_ahead_to_;
    }
    /// Takes the newest packet that has completed, before those that lead up to it are timed. If it
    /// seems to end in the future, they are all that much too late.
    void look_ahead(const Slot& newest);

    /// `is_in_order` says that no later packet has been timed yet.
    keel_hsa_completion time(const Slot& slot, bool is_in_order);

private:
    [[nodiscard]] bool read(const Slot& slot, support::GpuTimes& times) const;
    keel_hsa_completion untimed(const Slot& slot);

    Host host_;
    const Runtime& runtime_;
    support::TimeRepairs& repairs_;
    hsa_agent_t gpu_;
    decltype(hsa_amd_profiling_get_dispatch_time)* dispatch_time_;

    uint64_t looked_ahead_to_ = 0;  ///< the position of the packet that `look_ahead` took last
    uint64_t late_ns_ = 0;          ///< of the packets up to there
    uint64_t now_ns_ = 0;           ///< read after that packet completed
    // The latest end so far.
    uint64_t last_end_ticks_ = 0;
    uint64_t last_end_ns_ = 0;
    bool told_of_tool_ = false;
};

/// A packet to follow the slot's kernel where an earlier tool gets packets after us. The runtime
/// keeps it off the hardware's ring, and shows us that ring instead. Unless our signal is on
/// another packet there, `may_be_displaced` is cleared. Needs ROCm 6.
Packet signal_check(Slot& slot);

}  // namespace keel::hsa_queues
