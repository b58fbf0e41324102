#pragma once

#include <mutex>

namespace keel::runtime {

/// A mutex that a forking thread holds, so that the child finds what it guards in order. The fork
/// handlers of libraries that were there before Keel run meanwhile, and may call in.
class ForkMutex {
public:
    void lock() {
        if (!forking) mutex_.lock();
    }
    void unlock() {
        if (!forking) mutex_.unlock();
    }

    /// Set while this thread is forking, and so holds every ForkMutex.
    static inline constinit thread_local bool forking = false;

private:
    std::mutex mutex_;
};

}  // namespace keel::runtime
