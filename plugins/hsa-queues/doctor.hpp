// Whether GPU work can be traced on this machine, and whether it was in this process.
#pragma once

#include <keel/ext/doctor.h>

namespace keel::hsa_queues {

void check_machine(const keel_host* host, const keel_checkup* checkup);

/// While this variable is off, a runtime with rocprofiler-sdk beside it calls no other tool.
inline constexpr const char* tool_switch_name = "HSA_TOOLS_ROCPROFILER_V1_TOOLS";
bool tool_switch_is_off();

}  // namespace keel::hsa_queues
