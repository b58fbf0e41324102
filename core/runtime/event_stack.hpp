// Which stack an event gets: that of the call around it, a recent one, or the result of a new walk.
#pragma once

#include <bit>

#include "thread.hpp"

namespace keel::runtime {

struct EventStack {
    uint32_t number = 0;          ///< 0 if the stack is unknown
    keel_ticks ticks = KEEL_NOW;  ///< the time, if the clock was the last thing that was read
};

inline bool is_inside_call(const Thread& thread, const StackScratch& scratch) {
    return scratch.call_id != 0 && thread.depth > scratch.call_depth &&
           Thread::id_of(thread.spans[scratch.call_depth]) == scratch.call_id;
}

/// The thread's innermost span is a call with that stack, which the events inside it then share.
inline void share_stack_of_call(Thread& thread, uint32_t stack) {
    StackScratch& scratch = *thread.cold().stack_scratch;
    if (is_inside_call(thread, scratch)) return;
    scratch.call_depth = thread.depth - 1;
    scratch.call_id = Thread::id_of(thread.spans[scratch.call_depth]);
    scratch.call_stack = stack;
}

/// An event is taken to have a recent one's stack if it has the same schema, the same code address
/// and the same stack pointer.
[[gnu::always_inline]] inline uint64_t recent_stack_key(const Type& type,
                                                        const keel_value* values) {
    return (reinterpret_cast<uintptr_t>(__builtin_dwarf_cfa()) << 16) +
           (type.starts_with_code ? values[0].u64 : 0) + type.index;
}

inline StackScratch::Recent& recent_stack_for(StackScratch& scratch, uint64_t key) {
    constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;  // for Fibonacci hashing
    constexpr int slot_bits = std::countr_zero(std::tuple_size_v<decltype(scratch.recent)>);
    return scratch.recent[key * golden_ratio >> (64 - slot_bits)];
}

inline bool is_fresh(const StackScratch::Recent& recent, uint64_t now) {
    // About 0.2 ms, whether ticks are cycles or nanoseconds. A walk takes about a 200th of that.
    constexpr uint64_t reuse_ticks = 400'000;
    return now - recent.ticks <= reuse_ticks;
}

/// `values` are those of the event's begin. The thread has joined the trace.
inline EventStack stack_for_event(Thread& thread, const Type& type, const keel_value* values) {
    ColdState& cold = thread.cold();
    if (cold.call_stacks == nullptr) [[unlikely]] {
        prepare_for_stacks(cold);
        if (cold.call_stacks == nullptr) return {};
    }
    StackScratch& scratch = *cold.stack_scratch;
    if (is_inside_call(thread, scratch)) return {scratch.call_stack};
    if (type.schema.stack != KEEL_STACK_SPARINGLY) return {walk_stack(thread)};

    const uint64_t key = recent_stack_key(type, values);
    StackScratch::Recent& recent = recent_stack_for(scratch, key);
    const uint64_t now = thread.now();
    if (recent.key == key && is_fresh(recent, now)) [[likely]]
        return {recent.stack, now};
    recent = {key, now, walk_stack(thread)};
    return {recent.stack};
}

}  // namespace keel::runtime
