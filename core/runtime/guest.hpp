// Blocks signals and cancellation, and preserves errno, while Keel does slow work on a program's
// thread.
#pragma once

#include <cerrno>
#include <csignal>
#include <runtime/inside.hpp>
#include <runtime/runtime.hpp>
#include <type_traits>

#include "own_stack.hpp"

namespace keel::runtime {

/// While one lives, the thread cannot be cancelled, and its signals wait: a handler that calls exit
/// or fork, or jumps away, would meet our locks held. Afterwards errno is as the program left it.
/// Every lock that recording takes is taken under one. The outermost makes system calls.
/// Meanwhile the thread is Inside::core, so a shim cannot record the calls that Keel makes.
class Guest {
public:
    explicit Guest(Inside now = Inside::core);
    ~Guest();
    Guest(const Guest&) = delete;
    Guest& operator=(const Guest&) = delete;

    /// True if, say, a subscriber or the handler of a fault calls exit() under one of our locks.
    static bool interrupted();

private:
    int errno_ = errno;
    int cancel_state_ = 0;
    Inside outer_ = inside;
    sigset_t mask_;
};

/// Runs `body` under a Guest and on a stack of Keel's. An exception is logged and gives zero.
template <class Body>
auto as_guest(Body&& body, Stack stack = Stack::core) noexcept -> decltype(body()) {
    const Guest guest;
    if constexpr (std::is_void_v<decltype(body())>) {
        on_own_stack(stack, [&] { shielded(body); });
    } else {
        decltype(body()) result{};
        on_own_stack(stack, [&] { result = shielded(body); });
        return result;
    }
}

}  // namespace keel::runtime
