// Tells the user why a program that loaded the HSA runtime has no GPU work in its trace.
//
// The runtime calls its tools only at the end of an hsa_init that succeeds. So a start that failed
// and a start that skipped Keel's hook look alike. Other evidence has to tell them apart.
#pragma once

#include <unistd.h>

#include <atomic>
#include <keel/keel.hpp>

namespace keel::hsa_queues {

class StartCheck {
public:
    /// Call when the plugin starts.
    explicit StartCheck(Host host);

    /// The runtime has started, and has called Keel.
    void after_hook() const;
    /// The trace has opened, and the runtime has not called Keel yet. This checks early, because a
    /// program that finds no GPU may abort before the check at exit.
    void before_hook();
    /// The process ends, and the runtime never called Keel.
    void without_hook() const;

private:
    Host host_;
    pid_t pid_ = getpid();
    bool started_before_keel_;
    std::atomic<bool> has_trace_ = false;
};

}  // namespace keel::hsa_queues
