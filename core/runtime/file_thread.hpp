// The thread that opens and writes Keel's files, in a descriptor table of its own.
//
// No number in the program's table is safe. The program may close it and give it to a file of its
// own between any check and the write that follows, and even a brief open changes the number that
// the program gets next. The background thread cannot have the separate table, since plugins run
// there, with descriptors from the program's.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

namespace keel::runtime {

/// On a thread of the program's, call everything in a CriticalSection.
class FileThread {
public:
    explicit FileThread(const char* name) : name_(name) {}

    /// The thread runs while it is held. The last to release it waits for its end: were it the
    /// process's last thread, the exit handlers would run there, and find no standard output.
    void hold();
    void release();

    /// Runs `job` on that thread and waits; with no such thread, on this one. It must not throw.
    void run(void (*job)(void*), void* user);

    static bool is_this_thread();
    /// Whether this thread is a file thread, and could leave the program's descriptor table.
    static bool has_own_table();

private:
    void post(void (*job)(void*), void* user);
    void serve();

    const char* name_;
    std::mutex mutex_;  // guards all, and is held until a job is done
    uint32_t holders_ = 0;
    bool running_ = false;
    long tid_ = 0;
    void (*job_)(void*) = nullptr;  // null ends the thread
    void* user_ = nullptr;
    std::atomic<uint32_t> has_job_ = 0;
};

}  // namespace keel::runtime
