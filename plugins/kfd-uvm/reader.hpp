// Keeps the driver's FIFOs empty.
//
// A FIFO may hold as few as 17 lines and drops the rest, so one thread does nothing but move bytes
// from the streams into a backlog. It never touches the trace. A second thread swaps that backlog
// for an empty one, and then parses and records it, however long the trace takes.
#pragma once

#include <atomic>
#include <base/threads.hpp>
#include <condition_variable>
#include <mutex>
#include <support/descriptor.hpp>

#include "recorder.hpp"

namespace keel::kfd {

using support::Descriptor;

class Reader {
public:
    /// About 16,000 lines. What does not fit is counted as lost. There are two backlogs, and both
    /// take the program's address space.
    static constexpr size_t backlog_bytes = size_t{1} << 20;

    /// Starts both threads. `streams` are those of `machine.gpus`; reading them never blocks.
    Reader(Host host, Machine machine, std::vector<Descriptor> streams);
    /// Records all that the driver has written so far, and ends the threads.
    ~Reader();
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;

    /// For a forked child, which has neither thread. It must then leak this object.
    void close_descriptors();

private:
    /// Precedes the bytes of one read in the backlog.
    struct ReadHeader {
        uint64_t ns;
        uint32_t gpu;
        uint32_t bytes;
    };

    base::Thread start_thread(const char* name, void (Reader::*body)());
    void drain_streams();
    /// The bytes that one read gave; negative if the stream is gone.
    ssize_t drain(size_t gpu);
    void record_backlog();
    void end_recording();

    Host host_;
    std::vector<Descriptor> streams_;
    Descriptor wake_;
    std::atomic<bool> stopping_ = false;
    std::atomic<bool> stream_gone_ = false;
    Recorder recorder_;

    std::mutex mutex_;  // guards the next four; the recording thread holds it only to swap
    std::condition_variable backlog_changed_;
    std::vector<char> backlog_;
    uint64_t dropped_lines_ = 0;
    bool drained_ = false;

    base::Thread recording_thread_;
    base::Thread draining_thread_;
};

}  // namespace keel::kfd
