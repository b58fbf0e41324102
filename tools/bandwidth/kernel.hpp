// Our read and write kernels, loaded on one GPU, with a queue to run them.
#pragma once

#include "dispatch.hpp"
#include "pattern.h"

namespace keel::bandwidth {

class Kernels {
public:
    /// Throws Unmeasured if `folder` has no code object for this GPU.
    Kernels(const Runtime& runtime, size_t gpu, const std::string& folder);

    /// Reads or writes all of `data` once, and gives the time that took by the GPU's clock.
    double run_ns(Mode mode, const Buffer& data, uint64_t size_bytes, uint64_t seed);
    /// Of every word that the last read saw.
    [[nodiscard]] PatternWord last_sum() const;

private:
    const Runtime& runtime_;
    const Agent& gpu_;
    uint64_t max_groups_;
    uint64_t groups_ = 0;  // of the last run
    Executable code_;
    Executable::Kernel read_, write_;
    std::unique_ptr<Buffer> arguments_, sums_;
    Signal done_;
    Queue queue_;
};

}  // namespace keel::bandwidth
