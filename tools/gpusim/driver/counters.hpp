// The performance counters of a GPU, as one of its queues reaches them.
#pragma once

#include "machine.hpp"

namespace keel::gpusim {

class CounterPort {
public:
    explicit CounterPort(const Node& gpu) : gpu_(gpu) {}

    /// Runs one PM4 packet, and ignores it unless it concerns counters.
    void execute(const uint32_t* packet);
    /// Counts a kernel of `items` work-items.
    void dispatch(uint64_t items);

private:
    const Node& gpu_;
    bool sq_enabled_ = false;
    uint32_t xcc_mask_ = 0;
    int64_t predicated_words_ = 0;  ///< how far xcc_mask_ still applies
};

}  // namespace keel::gpusim
