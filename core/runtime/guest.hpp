// Manners for slow work on one of the program's threads.
#pragma once

#include <cerrno>
#include <csignal>
#include <runtime/runtime.hpp>

namespace keel::runtime {

/// While one lives, the thread cannot be cancelled, and its signals wait: a handler that calls exit
/// or fork, or jumps away, would meet our locks held. Afterwards errno is as the program left it.
/// Every lock that recording takes is taken under one. The outermost makes system calls.
class Guest {
public:
    Guest();
    ~Guest();
    Guest(const Guest&) = delete;
    Guest& operator=(const Guest&) = delete;

    /// True if, say, a subscriber or the handler of a fault calls exit() under one of our locks.
    static bool interrupted();

private:
    int errno_ = errno;
    int cancel_state_ = 0;
    sigset_t mask_;
};

template <class Body>
auto as_guest(Body&& body) noexcept -> decltype(body()) {
    const Guest guest;
    return shielded(body);
}

}  // namespace keel::runtime
