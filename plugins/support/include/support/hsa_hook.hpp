// The environment of a plugin that calls keel_hooks.claim_hsa.
#pragma once

#include <keel/plugin.h>

namespace keel::support {

inline constexpr keel_variable hsa_hook_variables[] = {
    {"HSA_TOOLS_LIB", "{core}", " "},  // ROCm 5.2 looks nowhere else for the hook
    // Else the runtime skips its OnLoad tools in a process that links rocprofiler-sdk.
    {"HSA_TOOLS_ROCPROFILER_V1_TOOLS", "1", nullptr},
    {}};

}  // namespace keel::support
