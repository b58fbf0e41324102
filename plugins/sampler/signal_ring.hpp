// The sampler's side of signal_link.hpp.
#pragma once

#include <functional>

#include "signal_link.hpp"

namespace keel::sampler {

class SignalRing {
public:
    /// `reader` is any living thread of the process. Returns how many samples were overwritten.
    uint64_t drain(AddressSpace& space, uint32_t reader,
                   const std::function<void(uint32_t tid, const Snapshot&)>& visit);

private:
    uint64_t address_ = 0;
    uint64_t read_ = 0;
};

}  // namespace keel::sampler
