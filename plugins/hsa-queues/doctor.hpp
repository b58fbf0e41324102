// Whether GPU work can be traced on this machine, and whether it was in this process.
#pragma once

#include <keel/ext/doctor.h>

namespace keel::hsa_queues {

void check_machine(const keel_host* host, const keel_checkup* checkup);

/// Whether this process has started an HSA runtime, as far as can be told from outside it.
bool runtime_has_started();

}  // namespace keel::hsa_queues
