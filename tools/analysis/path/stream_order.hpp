// A process's GPU streams: their operations, the events by which they wait for each other, and the
// calls that wait for them.
#pragma once

#include "model/event_types.hpp"
#include "model/gpus.hpp"
#include "path/trail.hpp"

namespace keel::analysis {

class StreamOrder {
public:
    /// `signals` gets what ends each call's wait for the GPU.
    StreamOrder(Trail& trail, BlockStore& scratch, SortedLog<Signal>& signals)
        : trail_(trail), calls_(scratch), signals_(signals) {}

    /// For a call that records an event or waits, in any order.
    void add_call(const keel_event& call, CallRole role, const GpuFields& fields, uint32_t thread);
    /// After the threads' steps are complete; each GPU's in the order of their begins. Returns the
    /// operation's track.
    uint32_t add_operation(uint32_t gpu, uint32_t stream, StreamStep step, bool is_copy);
    void finish();

private:
    struct Call {
        uint64_t begin_ns;
        uint64_t end_ns;
        uint64_t stream;  ///< these two may be KEEL_NONE
        uint64_t event;
        uint32_t thread;
        uint32_t role;
    };
    struct Record {
        uint32_t stream;
        uint64_t ns;
    };

    uint32_t lane_for(uint32_t gpu, uint32_t stream, uint64_t begin_ns);
    void signal_copy(const StreamStep& copy, uint32_t track);
    void take(const Call& call);
    PathPoint awaited_by(const Call& call);

    Trail& trail_;
    SortedLog<Call> calls_;
    SortedLog<Signal>& signals_;
    std::unordered_map<uint64_t, Record> records_;  // the latest of each event
};

}  // namespace keel::analysis
