#include "path/gpu_causes.hpp"

namespace keel::analysis {
namespace {

/// An operation that is ready begins within this.
constexpr uint64_t prompt_ns = 50'000;

PathPoint work_in_the_way(Trail& trail, uint32_t index, uint64_t ready_ns, uint64_t begin_ns) {
    PathPoint found;
    for (uint32_t other = 0; other < trail.streams.size(); ++other) {
        StreamTrail& stream = *trail.streams[other];
        if (other == index || stream.gpu != trail.streams[index]->gpu) continue;
        const StreamStep& work =
            stream.steps.seek<&StreamStep::begin_ns>(stream.by_begin, begin_ns - 1);
        const uint64_t until_ns = std::min(work.end_ns, begin_ns);
        const uint64_t in_the_way_ns =
            until_ns - std::min(until_ns, std::max(ready_ns, work.begin_ns));
        const uint64_t distance_ns = std::max(work.end_ns, begin_ns) - until_ns;
        // The next kernel may begin while the last blocks of the one before still run.
        const bool fits =
            work.end_ns <= begin_ns
                ? until_ns > ready_ns && distance_ns <= std::max(prompt_ns, in_the_way_ns / 4)
                : 4 * distance_ns < in_the_way_ns;
        if (fits && until_ns > found.ns) found = {until_ns, other | stream_bit};
    }
    return found;
}

}  // namespace

PathPoint cause_of_operation(Trail& trail, uint32_t index) {
    StreamTrail& stream = *trail.streams[index];
    const StreamStep operation = stream.steps.at(stream.by_begin);
    const StreamStep* earlier = stream.steps.previous(stream.by_begin);
    const uint64_t begin_ns = operation.begin_ns;
    PathPoint on_gpu{earlier != nullptr ? std::min(earlier->end_ns, begin_ns) : 0,
                     index | stream_bit};
    if (const PathPoint awaited = trail.end_of_waits(
            stream.stream, {earlier != nullptr ? earlier->launched_ns : 0, operation.launched_ns},
            begin_ns);
        awaited.ns > on_gpu.ns)
        on_gpu = awaited;

    // It was ready to run at some moment of its call, which may last until it is done.
    PathPoint launch{begin_ns, operation.thread};
    uint64_t ready_ns = begin_ns - std::min(begin_ns, prompt_ns);
    uint64_t queued_ns = begin_ns;
    if (operation.has_call != 0) {
        ThreadTrail& thread = *trail.threads.at(operation.thread);
        thread.steps.seek<&Step::begin_ns>(thread.step_cursor, operation.launched_ns);
        launch.ns = std::min(begin_ns, thread.steps.next_of<&Step::begin_ns>(thread.step_cursor));
        queued_ns = launch.ns < begin_ns ? launch.ns : operation.launched_ns;
        ready_ns = queued_ns + (launch.ns - std::min(launch.ns, queued_ns)) / 2;
    }
    const bool is_on_gpu = on_gpu.ns != 0 && on_gpu.ns >= ready_ns;
    if (const uint64_t since_ns = is_on_gpu ? on_gpu.ns : queued_ns;
        begin_ns - since_ns > prompt_ns)
        if (const PathPoint other = work_in_the_way(trail, index, since_ns, begin_ns);
            other.ns != 0)
            return other;
    return is_on_gpu ? on_gpu : launch;
}

PathPoint last_work_before(Trail& trail, uint64_t ns) {
    PathPoint last;
    for (uint32_t index = 0; index < trail.streams.size(); ++index) {
        StreamTrail& stream = *trail.streams[index];
        const StreamStep& work = stream.steps.seek<&StreamStep::begin_ns>(stream.by_begin, ns - 1);
        if (const uint64_t until_ns = std::min(work.end_ns, ns); until_ns > last.ns)
            last = {until_ns, index | stream_bit};
    }
    return last;
}

bool has_only_gpu_work(Trail& trail) {
    if (trail.streams.empty()) return false;
    for (const auto& thread : trail.threads) {
        if (!thread->samples.is_empty()) return false;
        LogCursor cursor{0};
        while (const Step* step = thread->steps.next(cursor))
            if (step->kind() > Step::computing) return false;
    }
    return true;
}

}  // namespace keel::analysis
