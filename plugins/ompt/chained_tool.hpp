// The OMPT tool that the runtime would have taken in Keel's absence. Keel passes each callback on
// to it.
#pragma once

#include <omp-tools.h>

namespace keel::ompt {

/// Above every ompt_callbacks_t.
inline constexpr int callback_limit = 64;

void start_chained_tool(ompt_start_tool_result_t* tool, ompt_function_lookup_t lookup,
                        int initial_device);
void stop_chained_tool();

/// What the relay of a callback calls for the chained tool, or null.
ompt_callback_t chained_callback(ompt_callbacks_t id);

}  // namespace keel::ompt
