// A GPU has one set of counters for all its queues, so a counted kernel must have it alone.
//
// Two barrier packets go in front of a kernel. The first drops the queue's `ready` signal to 0,
// which asks for a turn on the GPU. The second waits until the host sets `go` to 0. When it
// completes it decrements `go` to -1, so the next kernel has to wait again. A queue asks only once
// all its earlier packets have ended, so whoever holds a turn waits for no other queue, in whatever
// order the work was submitted.
#pragma once

#include <array>
#include <deque>
#include <mutex>
#include <vector>

#include "runtime.hpp"

namespace keel::pal {

/// Decides which queue's kernel may run on one GPU. Any thread may call it. The runtime keeps
/// pointers to it until it has shut down, so it is never destroyed.
class CounterArbiter {
public:
    struct QueueState;

    explicit CounterArbiter(const void* api) : api_(api) {}

    /// One for each queue. Throws std::runtime_error if its signals cannot be made.
    QueueState& add_queue();
    /// Kernels that need not run `alone` may overlap each other.
    static std::array<Packet, 2> packets(const QueueState& queue, bool alone);
    /// The kernel behind such packets has ended, and its counts were read.
    void release(QueueState& queue);
    /// No more releases will come for this queue. From now on it neither waits nor blocks others.
    void abandon(QueueState& queue);
    /// Before the runtime shuts down, with no packets left in flight.
    void destroy_signals();

    struct Request {
        QueueState* queue = nullptr;
        bool alone = false;
        hsa_signal_t ready{};
    };

    struct QueueState {
        CounterArbiter* arbiter = nullptr;
        std::array<Request, 2> requests;  // by `alone`
        hsa_signal_t go{};
        uint32_t held = 0;
        bool abandoned = false;
    };

private:
    hsa_signal_t new_signal();
    void on_ready(const Request& request);
    void grant();

    const void* api_;
    std::mutex mutex_;
    std::vector<hsa_signal_t> signals_;
    std::deque<QueueState> queues_;
    std::vector<const Request*> waiting_;  // oldest first; at most one of each queue
    uint32_t held_ = 0;
    bool held_alone_ = false;
};

}  // namespace keel::pal
