// A GPU has one set of counters for all its queues, so a counted kernel must have it alone.
//
// Two barrier packets go in front of a kernel. The first drops the queue's `ready` signal, which
// asks for a turn. The second waits until the host sets `go` to 0, and by completing drops `go` to
// -1, which closes it for the next kernel. A queue asks only once all its earlier packets have
// ended, so whoever holds a turn waits for no other queue, in whatever order the work was
// submitted.
#pragma once

#include <array>
#include <deque>
#include <mutex>
#include <vector>

#include "runtime.hpp"

namespace keel::pal {

/// The turns of one GPU. Any thread may call it. The runtime keeps pointers to it until it has
/// shut down, so it is never destroyed.
class Turns {
public:
    struct Lane;

    explicit Turns(const void* api) : api_(api) {}

    /// One for each queue. Throws std::runtime_error if its signals cannot be made.
    Lane& add_lane();
    /// Turns that are not `alone` may overlap each other.
    static std::array<Packet, 2> packets(const Lane& lane, bool alone);
    /// The kernel behind such packets has ended, and its counts were read.
    void release(Lane& lane);
    /// No more releases will come for this queue. It holds nobody up, and runs free from now on.
    void abandon(Lane& lane);
    /// Before the runtime shuts down, with no packets left in flight.
    void destroy_signals();

    struct Request {
        Lane* lane = nullptr;
        bool alone = false;
        hsa_signal_t ready{};
    };

    struct Lane {
        Turns* turns = nullptr;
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
    std::deque<Lane> lanes_;
    std::vector<const Request*> waiting_;  // oldest first; at most one of each lane
    uint32_t held_ = 0;
    bool held_alone_ = false;
};

}  // namespace keel::pal
