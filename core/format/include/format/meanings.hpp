// Which shapes of event can have which meanings. The writer refuses the others, and the reader
// ignores them.
#pragma once

#include <keel/schema.h>

namespace keel::format {

inline constexpr uint64_t meaning_count = KEEL_MEANING_SCRATCH + 1;

constexpr bool fits_shape(uint64_t meaning, uint64_t shape) {
    switch (meaning) {
        case KEEL_MEANING_PAUSE:
        case KEEL_MEANING_PAUSE_ENDED_BY_PROGRAM:
            return shape == KEEL_SHAPE_ASYNC;
        case KEEL_MEANING_GPU_WAIT:
        case KEEL_MEANING_THREAD_WAIT:
        case KEEL_MEANING_TASK_WAIT:
        case KEEL_MEANING_LOCK_WAIT:
        case KEEL_MEANING_SYSTEM_WAIT:
        case KEEL_MEANING_CODE_LOAD:
        case KEEL_MEANING_COMMUNICATION_SET_UP:
        case KEEL_MEANING_REGION:
        case KEEL_MEANING_WORK:
            return shape == KEEL_SHAPE_SPAN;
        case KEEL_MEANING_KERNEL:
        case KEEL_MEANING_COPY:
        case KEEL_MEANING_FILL:
        case KEEL_MEANING_CALL:
        case KEEL_MEANING_COMMUNICATION:
        case KEEL_MEANING_LIFETIME:
        case KEEL_MEANING_RANGE:
        case KEEL_MEANING_SCRATCH:
            return shape == KEEL_SHAPE_SPAN || shape == KEEL_SHAPE_ASYNC;
        case KEEL_MEANING_GPU:
            return shape == KEEL_SHAPE_DESCRIPTION;
        case KEEL_MEANING_KERNEL_COUNTER:
            return shape == KEEL_SHAPE_COUNTER;
        default:  // also one from a later version
            return true;
    }
}

}  // namespace keel::format
