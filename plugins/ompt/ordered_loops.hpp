// The waits in a loop whose iterations depend on each other: `ordered depend(sink : i - 1)`.
#pragma once

#include <omp-tools.h>

#include <span>

namespace keel::ompt {

inline bool is_of_ordered_loop(const ompt_dependence_t& dependence) {
    return dependence.dependence_type == ompt_dependence_type_source ||
           dependence.dependence_type == ompt_dependence_type_sink;
}

/// Takes the arguments of a `dependences` callback whose first is of an ordered loop.
void follow_ordered_loop(std::span<const ompt_dependence_t> dependences);

}  // namespace keel::ompt
