// Tells the user why a program that loaded the HSA runtime has no GPU work in its trace.
//
// The runtime calls its tools only at the end of an hsa_init that succeeds. So a start that failed
// and a start that passed Keel over look alike, and are told apart by what else can be seen.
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
    /// The trace has opened before that. A program that finds no GPU may never reach its exit.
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
