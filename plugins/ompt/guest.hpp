// The OMPT tool that the runtime would have taken in Keel's absence. It runs as our guest.
#pragma once

#include <keel/ext/hooks.h>
#include <keel/ext/launch.h>
#include <omp-tools.h>

namespace keel::ompt {

/// Above every ompt_callbacks_t.
inline constexpr int callback_limit = 64;

/// Looks where the runtime would: in later libraries, and then in OMP_TOOL_LIBRARIES.
ompt_start_tool_result_t* find_other_tool(unsigned omp_version, const char* runtime_version,
                                          keel_ompt_start_tool next);

/// In the keel command, which puts the user's LD_PRELOAD before Keel: moves the tools in it behind.
void preload_tools_after_keel(const keel_launch& launch);

void start_guest(ompt_start_tool_result_t* tool, ompt_function_lookup_t lookup, int initial_device);
void stop_guest();

/// What the relay of a callback calls for the guest, or null.
ompt_callback_t guest_callback(ompt_callbacks_t id);

}  // namespace keel::ompt
