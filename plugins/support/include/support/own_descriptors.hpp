// Files for a timer, whose thread the program does not know about.
#pragma once

#include <support/own_stack.hpp>

namespace keel::support {

/// keel_process_service.with_own_descriptors for a callable. What it throws is thrown here.
template <class Body>
void with_own_descriptors(const keel_process_service& process, Body body) {
    run_through(process.with_own_descriptors, body);
}

}  // namespace keel::support
