// The OMPT tool that the runtime would have taken in Keel's absence. It runs as our guest.
#pragma once

#include <omp-tools.h>

namespace keel::ompt {

/// Above every ompt_callbacks_t.
inline constexpr int callback_limit = 64;

void start_guest(ompt_start_tool_result_t* tool, ompt_function_lookup_t lookup, int initial_device);
void stop_guest();

/// What the relay of a callback calls for the guest, or null.
ompt_callback_t guest_callback(ompt_callbacks_t id);

}  // namespace keel::ompt
