#include "path/stream_order.hpp"

namespace keel::analysis {

void StreamOrder::add_call(const keel_event& call, CallRole role, const GpuFields& fields,
                           uint32_t thread) {
    calls_.add() = {call.begin_ns,
                    call.end_ns,
                    number_at(call, fields.stream, KEEL_NONE),
                    number_at(call, fields.event, KEEL_NONE),
                    thread,
                    static_cast<uint32_t>(role)};
}

/// The first of the stream's trails that is free. Hardware lets neighbours overlap a little.
uint32_t StreamOrder::lane_for(uint32_t gpu, uint32_t stream, uint64_t begin_ns) {
    constexpr uint64_t overlap_ns = 2000;
    constexpr size_t most_lanes = 16;
    size_t count = 0;
    for (auto [lane, end] = trail_.lanes.equal_range(stream); lane != end; ++lane) {
        const StreamTrail& known = *trail_.streams[lane->second];
        if (known.gpu == gpu &&
            (known.steps.tail.back().end_ns <= begin_ns + overlap_ns || ++count == most_lanes))
            return lane->second;
    }
    const auto index = static_cast<uint32_t>(trail_.streams.size());
    StreamTrail& added =
        *trail_.streams.emplace_back(std::make_unique<StreamTrail>(trail_.store->blocks));
    added.gpu = gpu;
    added.stream = stream;
    trail_.lanes.emplace(stream, index);
    return index;
}

uint32_t StreamOrder::add_operation(uint32_t gpu, uint32_t stream, StreamStep step, bool is_copy) {
    const uint32_t index = lane_for(gpu, stream, step.begin_ns);
    auto& log = trail_.streams[index]->steps;
    if (is_copy && step.has_call != 0) signal_copy(step, index | stream_bit);
    step.launched_ns = std::max(step.launched_ns, log.tail.back().launched_ns);
    log.add() = step;
    return index | stream_bit;
}

/// A call that is still there when its copy runs has waited for it, and for all that came before.
void StreamOrder::signal_copy(const StreamStep& copy, uint32_t track) {
    ThreadTrail& thread = *trail_.threads[copy.thread];
    thread.steps.seek<&Step::begin_ns>(thread.step_cursor, copy.launched_ns);
    const uint64_t call_end_ns = thread.steps.next_of<&Step::begin_ns>(thread.step_cursor);
    if (copy.begin_ns < call_end_ns)
        signals_.add() = {std::min(copy.end_ns, call_end_ns), Signal::gpu_key(copy.thread), track};
}

/// A call that names no stream, or an event that was not seen, waits for all of the work.
PathPoint StreamOrder::awaited_by(const Call& call) {
    if (const auto record = records_.find(call.event); record != records_.end())
        return trail_.end_of_work(record->second.stream, record->second.ns, call.end_ns);
    if (const auto stream = static_cast<uint32_t>(call.stream);
        call.stream != KEEL_NONE &&
        (trail_.lanes.contains(stream) || trail_.stream_waits.contains(stream)))
        return trail_.end_of_work(stream, call.begin_ns, call.end_ns);
    PathPoint last;
    for (uint32_t index = 0; index < trail_.streams.size(); ++index) {
        PathPoint end = trail_.end_of_lane(index, call.begin_ns, call.end_ns);
        // Without its call, an operation's launch is only known to come before its begin.
        StreamTrail& lane = *trail_.streams[index];
        if (lane.steps.seek<&StreamStep::begin_ns>(lane.by_begin, call.end_ns).has_call == 0)
            end = trail_.end_of_lane(index, call.end_ns, call.end_ns);
        if (end.ns > last.ns) last = end;
    }
    return last;
}

void StreamOrder::take(const Call& call) {
    const auto role = static_cast<CallRole>(call.role);
    const auto stream = static_cast<uint32_t>(call.stream);
    if (role == CallRole::records_event) {
        if (call.stream != KEEL_NONE && call.event != KEEL_NONE)
            records_[call.event] = {stream, call.begin_ns};
    } else if (role == CallRole::makes_stream_wait) {
        const auto record = records_.find(call.event);
        if (record == records_.end() || call.stream == KEEL_NONE) return;
        StreamWaits& waits =
            trail_.stream_waits.try_emplace(stream, trail_.store->blocks).first->second;
        waits.log.add() = {call.begin_ns, record->second.ns, record->second.stream};
        waits.cursor = {};
    } else if (const PathPoint last = awaited_by(call); last.ns > call.begin_ns) {
        signals_.add() = {last.ns, Signal::gpu_key(call.thread), last.track};
    }
}

void StreamOrder::finish() {
    calls_.drain([this](const Call& call) { take(call); });
    for (auto& [stream, waits] : trail_.stream_waits) {
        waits.log.close();
        waits.cursor = {};
    }
    for (const auto& stream : trail_.streams) {
        stream->steps.close();
        stream->by_begin = stream->by_launch = {};
    }
}

}  // namespace keel::analysis
