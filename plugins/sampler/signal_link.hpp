// Where perf events are barred, a preloaded shim can have each thread interrupt itself by a timer
// on its own CPU time. The handler only copies the registers and the top of the stack into this
// ring, in the program's memory. The sampler reads it from outside, as it would read perf's.
#pragma once

#include "unwinder.hpp"

namespace keel::sampler {

inline constexpr const char* period_variable = "KEEL_SAMPLE_PERIOD_NS";

struct SignalSlot {
    uint64_t serial;  ///< from 1, in the order in which slots are taken; 0 while it is written
    uint64_t tid;
    uint64_t time_ns;
    uint64_t weight_ns;
    stacks::Registers registers;
    uint64_t stack_bytes;
    std::array<char, copied_stack_bytes> stack;
};

/// The shim exports one as keel_signal_samples.
struct SignalSlots {
    static constexpr uint64_t count = 256;

    uint64_t taken;
    std::array<SignalSlot, count> slots;
};

}  // namespace keel::sampler
