// Manners for slow work on one of the program's threads.
#pragma once

#include <pthread.h>

#include <cerrno>
#include <runtime/runtime.hpp>

namespace keel::runtime {

/// While one lives, the thread cannot be cancelled in our system calls; afterwards errno is as
/// the program left it. Every lock of the runtime is taken under one.
class Guest {
public:
    Guest() {
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
        ++depth_;
    }
    ~Guest() {
        --depth_;
        pthread_setcancelstate(cancel_state_, nullptr);
        errno = errno_;
    }
    Guest(const Guest&) = delete;
    Guest& operator=(const Guest&) = delete;

    /// True if, say, a signal handler calls exit() while this thread may hold one of our locks.
    static bool interrupted() { return depth_ > 0; }

private:
    static inline constinit thread_local int depth_ = 0;
    int errno_ = errno;
    int cancel_state_ = 0;
};

template <class Body>
auto as_guest(Body&& body) noexcept -> decltype(body()) {
    const Guest guest;
    return shielded(body);
}

}  // namespace keel::runtime
