// Files for a timer, whose thread the program does not know about.
#pragma once

#include <keel/ext/process.h>

#include <exception>

namespace keel::support {

/// keel_process_service.with_own_descriptors for a callable. What it throws is thrown here.
template <class Body>
void with_own_descriptors(const keel_process_service& process, Body body) {
    std::exception_ptr failure;
    auto job = [&] {
        try {
            body();
        } catch (...) {
            failure = std::current_exception();
        }
    };
    process.with_own_descriptors([](void* it) { (*static_cast<decltype(job)*>(it))(); }, &job);
    if (failure) std::rethrow_exception(failure);
}

}  // namespace keel::support
