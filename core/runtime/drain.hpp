// The thread that has the trace written, delivers batches and runs timers.
#pragma once

#include <atomic>
#include <mutex>

namespace keel::runtime {

struct Process;

/// The thread runs only while threads that record do. If it stayed, a program whose main thread
/// calls pthread_exit would never end.
class Drain {
public:
    explicit Drain(Process& owner) : process_(owner) {}

    /// Counts a thread that produces work for this one, and starts it if need be.
    void add_producer();
    void remove_producer();
    /// Makes a system call only if the thread sleeps.
    void wake();

    static bool is_this_thread();

private:
    void run();
    void sleep_until(uint64_t deadline_ns);
    bool should_retire();

    Process& process_;
    std::atomic<uint32_t> woken_ = 0;  // a futex
    std::mutex mutex_;                 // guards the rest
    uint32_t producers_ = 0;
    bool running_ = false;
};

}  // namespace keel::runtime
