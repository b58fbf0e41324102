// The stack of the thread that records an event, as a number in the trace's table of stacks.
//
// A stack that was seen before costs a walk and a look-up in a hash table, with no lock, allocation
// or system call. Only a new stack is named and written, under a lock and on a stack of Keel's.
#pragma once

#include <array>
#include <cstdint>
#include <stacks/frames.hpp>

#include "registry.hpp"

namespace keel::runtime {

struct ColdState;
struct Thread;
class CallStacks;

/// What a thread keeps between walks. It is too large for the program's stack.
struct StackScratch {
    static constexpr size_t most_frames = 256;

    /// The stack that an event had, for the frequent events that need not each be walked.
    struct Recent {
        uint64_t key = 0;
        uint64_t ticks = 0;
        uint32_t stack = 0;
    };

    std::array<stacks::NativeFrame, most_frames> native;
    std::array<stacks::PythonFrame, most_frames> python;
    std::array<uint64_t, 128>
        stack_pages{};  ///< that were readable, by the low bits of their numbers
    std::array<Recent, 32> recent{};
    /// The innermost call with a stack, which the events inside it share.
    keel_id call_id = 0;
    uint32_t call_depth = 0;
    uint32_t call_stack = 0;
    bool is_walking = false;
};

/// Gives a thread its scratch and the process's table, unless memory is short.
[[gnu::cold]] void prepare_for_stacks(ColdState& cold);
/// The number of this thread's stack, or 0. The thread is prepared, and has joined the trace.
uint32_t walk_stack(Thread& thread);

}  // namespace keel::runtime
