// Finding the OMPT tool that the runtime would have taken in Keel's absence.
#pragma once

#include <keel/ext/hooks.h>
#include <keel/ext/launch.h>
#include <omp-tools.h>

namespace keel::ompt {

/// Looks where the runtime would: in later libraries, in OMP_TOOL_LIBRARIES, and then for Archer.
ompt_start_tool_result_t* find_other_tool(unsigned omp_version, const char* runtime_version,
                                          keel_ompt_start_tool next);

/// In the keel command, which puts the user's LD_PRELOAD before Keel: moves the tools in it behind.
void preload_tools_after_keel(const keel_launch& launch);

}  // namespace keel::ompt
