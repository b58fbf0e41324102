// The recording calls that cannot simply go ahead. runtime/inside.hpp has the states.
#pragma once

#include <runtime/inside.hpp>

#include "registry.hpp"

namespace keel::runtime {

/// For a thread that is not Inside::program. If it returns false, any loss has been counted.
bool may_reenter(const Type& type, bool is_end) noexcept;

/// For a thread of the program that has not joined the trace, which takes locks and may start
/// threads. A child of vfork must do neither, and a signal handler must start no thread. If it
/// returns false, any loss has been counted.
bool may_join_trace(const Type& type);

}  // namespace keel::runtime
