// For the rare slow steps of a plugin that runs on the program's threads, whose stacks may be tiny.
#pragma once

#include <keel/ext/process.h>

#include <exception>

namespace keel::support {

/// Has `runner`, a function of keel_process_service, run a callable. What that throws is thrown
/// here.
template <class Body>
void run_through(void (*runner)(void (*)(void*), void*), Body& body) {
    std::exception_ptr failure;
    auto job = [&] {
        try {
            body();
        } catch (...) {
            failure = std::current_exception();
        }
    };
    runner([](void* it) { (*static_cast<decltype(job)*>(it))(); }, &job);
    if (failure) std::rethrow_exception(failure);
}

/// keel_process_service.on_own_stack for a callable. Throwing takes kilobytes of stack, so `body`
/// should catch what it can.
template <class Body>
void on_own_stack(const keel_process_service& process, Body body) {
    run_through(process.on_own_stack, body);
}

}  // namespace keel::support
