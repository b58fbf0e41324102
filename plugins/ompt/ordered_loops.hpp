// The waits in a loop whose iterations depend on each other: `ordered depend(sink : i - 1)`.
#pragma once

#include <omp-tools.h>

#include <span>

namespace keel::ompt {

/// Takes the arguments of every `dependences` callback, and ignores those of tasks.
void follow_ordered_loop(std::span<const ompt_dependence_t> dependences);

}  // namespace keel::ompt
