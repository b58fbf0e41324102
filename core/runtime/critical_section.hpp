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
class CriticalSection {
public:
    explicit CriticalSection(Inside now = Inside::core);
    ~CriticalSection();
    CriticalSection(const CriticalSection&) = delete;
    CriticalSection& operator=(const CriticalSection&) = delete;

    /// True if, say, a subscriber or the handler of a fault calls exit() under one of our locks.
    static bool interrupted();

private:
    int errno_ = errno;
    int cancel_state_ = 0;
    Inside outer_ = inside;
    sigset_t mask_;
};

/// Runs `body` in a CriticalSection and on a stack of Keel's. An exception is logged and gives
/// zero.
template <class Body>
auto in_critical_section(Body&& body, Stack stack = Stack::core) noexcept -> decltype(body()) {
    const CriticalSection section;
    if constexpr (std::is_void_v<decltype(body())>) {
        on_own_stack(stack, [&] { catch_and_log(body); });
    } else {
        decltype(body()) result{};
        on_own_stack(stack, [&] { result = catch_and_log(body); });
        return result;
    }
}

}  // namespace keel::runtime
