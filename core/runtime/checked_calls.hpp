// With KEEL_CHECK_CALLS set, each recording call is first held against its schema. Otherwise
// nothing stands before the fast path. `keel plugin check` sets it, and reads the messages.
#pragma once

#include "registry.hpp"

namespace keel::runtime {

/// Puts the checks in front of a new type's functions. The caller holds the registry's lock.
void check_calls_if_asked(Type& type);

}  // namespace keel::runtime
