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
    /// The innermost call with a stack, which lends it to the events inside it.
    keel_id call_id = 0;
    uint32_t call_depth = 0;
    uint32_t call_stack = 0;
    bool is_walking = false;
};

struct EventStack {
    uint32_t number = 0;          ///< 0 if the stack is unknown
    keel_ticks ticks = KEEL_NOW;  ///< the time, if the clock was the last thing that was read
};

/// `values` are those of the event's begin. The thread has joined the trace.
EventStack stack_for_event(Thread& thread, const Type& type, const keel_value* values);
/// The thread's innermost span is a call with that stack, which the events inside it then share.
void lend_stack_of_call(Thread& thread, uint32_t stack);

}  // namespace keel::runtime
