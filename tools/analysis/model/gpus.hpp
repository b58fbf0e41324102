// A GPU's operations become its states. They are recorded late and out of order, so they are kept
// until the pass is over, and then taken in the order in which they began.
#pragma once

#include "code/launch_stacks.hpp"
#include "model/activities.hpp"
#include "model/timeline.hpp"
#include "model/unrecorded.hpp"

namespace keel::analysis {

struct Operation {
    uint64_t begin_ns;
    uint64_t end_ns;
    keel_id launcher;  ///< its parent
    uint32_t label;
    uint32_t tid;
    uint8_t meaning;
    uint8_t is_transfer;  ///< a copy that leaves its GPU; one within it is launched like a kernel
    uint16_t is_open;
    uint32_t range = 0;  ///< the label of the innermost range that launched it; set by the sweep
    const keel_stack* stack = nullptr;  ///< its own; the sweep gives it that of its launch
    uint32_t stream = 0;                ///< as GpuFields::stream_of
    uint32_t pageable_kib = 0;          ///< the size of a copy to or from pageable memory

    [[nodiscard]] bool is_kernel() const {
        return meaning == KEEL_MEANING_KERNEL || meaning == KEEL_MEANING_COMMUNICATION;
    }
};

struct Gpu {
    uint64_t agent;  ///< KEEL_NONE for the operations that name no GPU, which have no states
    uint32_t number;
    SortedLog<Operation> operations;
    bool runs_kernels = false;  ///< at any time, also outside the window
    /// An operation never finished, so from its start the GPU is not known to be idle.
    uint64_t stuck_since_ns = UINT64_MAX;
    // Inside the window.
    uint64_t kernels = 0;
    uint64_t copies = 0;
    StateTimes times{};
    uint64_t busy_in_holes_ns = 0;
};

/// Times are not clipped to the window.
class GpuObserver {
public:
    virtual ~GpuObserver() = default;
    virtual void on_operation(const Gpu& /*gpu*/, const Operation& /*operation*/,
                              const LaunchRanges& /*ranges*/) {}
    /// The GPU was known to be idle from the end of one operation to the begin of the next.
    virtual void on_idle(const Gpu& /*gpu*/, const Operation& /*last*/, const Operation& /*next*/) {
    }
    /// A copy ran, and no kernel.
    virtual void on_exposed_copy(const Gpu& /*gpu*/, const Operation& /*copy*/, Stretch /*when*/) {}
};

struct GpuSweep {
    Stretch life;
    const Unrecorded& unrecorded;
    const StateSink& state_sink;
    Activities& activities;
    LaunchStacks& stacks;
    const std::vector<GpuObserver*>& observers;
    /// False if the process was cut off, and its last operations may never have been recorded.
    bool is_idle_at_the_end;
};

/// Fills in `gpu.times`.
void sweep(Gpu& gpu, const GpuSweep& context);

}  // namespace keel::analysis
