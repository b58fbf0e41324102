// The thread that has the trace written, delivers batches and runs timers.
#pragma once

#include <unistd.h>

#include <atomic>
#include <functional>
#include <mutex>

namespace keel::runtime {

struct Process;

/// The thread runs only while threads that record do. If it stayed, a program whose main thread
/// calls pthread_exit would never end.
class BackgroundThread {
public:
    explicit BackgroundThread(Process& owner) : process_(owner) {}

    /// Counts a thread that produces work for this one, and starts it if need be.
    void add_producer();
    void remove_producer();
    /// Makes a system call only if the thread sleeps.
    void wake();
    /// Ends Keel's threads, calls `body`, and starts them again if they are needed. Returns false,
    /// without the call, if they do not run.
    bool without_threads(const std::function<void()>& body);
    /// Ends them for good.
    void end_threads();

    static bool is_this_thread();

private:
    void start();    // with mutex_ held
    bool suspend();  // with suspending_ held
    void run();
    void sleep_until(uint64_t deadline_ns);
    bool should_retire();
    void release_file_threads();

    Process& process_;
    const pid_t pid_ = getpid();
    std::atomic<uint32_t> woken_ = 0;  // a futex
    std::atomic<bool> suspended_ = false;
    std::atomic<long> tid_ = 0;  // of the latest thread, once it has started
    std::mutex suspending_;
    std::mutex mutex_;  // guards the rest
    uint32_t producers_ = 0;
    bool running_ = false;
    uint64_t retired_ns_ = 0;
};

}  // namespace keel::runtime
