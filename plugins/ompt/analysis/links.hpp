// Tells the critical path which thread ended each of a team's waits.
//
// Within one phase of a team, a thread signals when it reaches the barrier, and when it creates or
// ends a task. A wait at the barrier, for a task or for a dependence was ended by the last of
// these.
#pragma once

#include "events.hpp"
#include "threads.hpp"

namespace keel::openmp {

/// Events are those of keel_moment.whole.
class Links {
public:
    explicit Links(Analysis analysis) : analysis_(analysis) {}

    /// After the thread has taken note of the span.
    void at_begin(Thread& thread, const keel_event& span, const Layout& layout,
                  uint32_t meaning) const {
        if (layout.kind == Kind::region)
            return analysis_.signal(span.tid, start_key(span.id), span.begin_ns);
        if (!is_in_team(thread)) return;
        const ImplicitTask& implicit_task = thread.implicit_tasks.back();
        // A worker reports the end of its last region only when it wakes up for the next.
        if (layout.kind == Kind::implicit_task && !implicit_task.is_primary)
            analysis_.waited(span.tid, start_key(implicit_task.region), thread.last_signal_ns);
        else if (layout.kind == Kind::task)
            analysis_.waited(span.tid, phase_key(implicit_task));
        else if (layout.kind == Kind::wait && meaning == KEEL_MEANING_THREAD_WAIT)
            signal_team(thread, span.tid, span.begin_ns);
    }

    /// Before the thread takes note of it.
    void at_end(Thread& thread, const keel_event& event, const Layout& layout,
                uint32_t meaning) const {
        if (layout.kind == Kind::acquire)
            analysis_.waited(event.tid, lock_key(event, layout));
        else if (layout.kind == Kind::released)
            analysis_.signal(event.tid, lock_key(event, layout), event.end_ns);
        else if (!is_in_team(thread))
            return;
        else if (layout.kind == Kind::task || layout.kind == Kind::task_create)
            signal_team(thread, event.tid, event.end_ns);
        else if (meaning == KEEL_MEANING_THREAD_WAIT || meaning == KEEL_MEANING_TASK_WAIT)
            analysis_.waited(event.tid, phase_key(thread.implicit_tasks.back()));
    }

private:
    static constexpr uint64_t lock_bit = uint64_t{1} << 62;

    static bool is_in_team(const Thread& thread) {
        return !thread.implicit_tasks.empty() && thread.implicit_tasks.back().threads > 1;
    }
    static uint64_t start_key(keel_id region) { return (region << 9) % lock_bit; }
    static uint64_t phase_key(const ImplicitTask& implicit_task) {
        return start_key(implicit_task.region) + 1 + implicit_task.phase % 511;
    }
    static uint64_t lock_key(const keel_event& event, const Layout& layout) {
        return number_at(event, layout.lock) % lock_bit | lock_bit;
    }

    void signal_team(Thread& thread, uint32_t tid, uint64_t ns) const {
        analysis_.signal(tid, phase_key(thread.implicit_tasks.back()), thread.last_signal_ns = ns);
    }

    Analysis analysis_;
};

}  // namespace keel::openmp
