// Stacks for slow work on the program's threads, which may be running on a fiber of a few
// kilobytes.
//
// A thread borrows one for as long as the work takes. Where many threads may wait for one lock,
// they take the lock first and the stack second, or each would hold address space while it waits.
#pragma once

#include <exception>

namespace keel::runtime {

/// The size of the stack depends on whose code runs on it.
enum class Stack {
    core,       ///< 64 KiB, for the core's own
    plugin,     ///< 512 KiB, for what a plugin asks to have run
    callbacks,  ///< 1 MiB, for functions of plugins that expect an ordinary stack
};

/// Only in a CriticalSection: a signal handler, such as a garbage collector's, would not know the
/// stack. A thread that is already on a large enough stack stays there, as does one that can get
/// none.
void call_on_own_stack(Stack stack, void (*body)(void*), void* user) noexcept;

/// The same for a callable. What it throws is thrown here.
template <class Body>
void on_own_stack(Stack stack, Body&& body) {
    std::exception_ptr failure;
    auto job = [&] {
        try {
            body();
        } catch (...) {
            failure = std::current_exception();
        }
    };
    call_on_own_stack(stack, [](void* it) { (*static_cast<decltype(job)*>(it))(); }, &job);
    if (failure) std::rethrow_exception(failure);
}

/// For Keel's own threads, which need to borrow none.
void keep_this_stack();

}  // namespace keel::runtime
