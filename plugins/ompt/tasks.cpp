// Explicit tasks. All that is known of one fits in its ompt_data_t, so it costs no memory:
//
//     bit 63: untied    bits 53 to 62: its place in `sites`    bits 0 to 52: its ID
//
// An implicit task has only an ID there.
#include "callbacks.hpp"
#include "ordered_loops.hpp"
#include "thread.hpp"

namespace keel::ompt {
namespace {

constexpr unsigned id_bits = 53;
constexpr unsigned site_bits = 10;
constexpr uint64_t site_count = 1U << site_bits;
constexpr uint64_t untied_bit = 1ULL << 63;
constexpr uint64_t unknown_site = 1;  // and 0 is "not an explicit task"

/// The code addresses that have created tasks: a hash table that is only added to.
std::atomic<const void*> sites[site_count];

uint64_t first_site_for(const void* code) {
    return reinterpret_cast<uintptr_t>(code) * golden_ratio >> (64 - site_bits);
}

[[gnu::noinline]] uint64_t find_or_add_site(const void* code) {
    constexpr unsigned probes = 32;
    if (code == nullptr) return unknown_site;
    const uint64_t hash = first_site_for(code);
    for (unsigned i = 0; i < probes; ++i) {
        const uint64_t site = (hash + i) % site_count;
        if (site <= unknown_site) continue;
        const void* found = sites[site].load(std::memory_order_relaxed);
        if (found == code) [[likely]]
            return site;
        if (found == nullptr &&
            (sites[site].compare_exchange_strong(found, code) || found == code)) {
            host->track_code(code);
            return site;
        }
    }
    return unknown_site;
}

uint64_t site_for(const void* code) {
    const uint64_t site = first_site_for(code);
    if (code != nullptr && sites[site].load(std::memory_order_relaxed) == code) [[likely]]
        return site;
    return find_or_add_site(code);
}

keel_id id_of(const ompt_data_t* task) {
    return task != nullptr ? task->value & ((1ULL << id_bits) - 1) : 0;
}
uint64_t site_of(const ompt_data_t* task) { return task->value >> id_bits & (site_count - 1); }
uint64_t id_or_none(const ompt_data_t* task) { return id_of(task) != 0 ? id_of(task) : KEEL_NONE; }

[[gnu::always_inline]] inline void record_schedule(const ompt_data_t* prior,
                                                   ompt_task_status_t status,
                                                   const ompt_data_t* next, keel_ticks now) {
    Event<schema::task_schedule>::instant(At{.ticks = now}, id_or_none(prior), status,
                                          id_or_none(next));
}

/// The frame of `task`, if that is what the thread is running.
const Frame* running(const Thread& thread, const ompt_data_t* task) {
    const Frame* top = thread.top;
    const bool is_task =
        top->construct == Construct::tied_task || top->construct == Construct::untied_task;
    return is_task && top->task == task ? top : nullptr;
}

uint64_t word_for(keel_id id, uint64_t site, int flags) {
    return id | site << id_bits | ((flags & ompt_task_untied) != 0 ? untied_bit : 0);
}

/// The runtime reports a wait for dependences as a task that is created and later complete.
[[gnu::noinline]] void begin_dependence_wait(const void* code, keel_ticks ticks) {
    if (Thread* thread = thread_for_begin(true))
        thread->open<schema::dependence_wait>(Construct::dependence_wait, code, {.ticks = ticks},
                                              schema::DependenceWait::taskwait, code);
}

[[gnu::noinline]] keel_id record_creation_with_frame(const ompt_frame_t* frame, keel_ticks ticks,
                                                     int flags, bool has_dependences,
                                                     const void* code) {
    const ompt_frame_t& caller = frame_or_none(frame);
    return Event<schema::task_create_with_frame>::instant(
        At{.ticks = ticks}, bits(flags), has_dependences, code, caller.exit_frame.ptr,
        caller.enter_frame.ptr, caller.exit_frame_flags, caller.enter_frame_flags);
}

[[gnu::noinline]] void create_task(const ompt_frame_t* frame, ompt_data_t* task, int flags,
                                   bool has_dependences, const void* code) {
    keel_ticks ticks = KEEL_NOW;
    if (Thread* thread = this_thread) {
        code = thread->place(code);
        if (has_dependences) thread->created_ticks = ticks = host->ticks();
    }
    // This puts the code's library in the trace before the event.
    task->value = word_for(0, site_for(code), flags);
    task->value |= records_frames
                       ? record_creation_with_frame(frame, ticks, flags, has_dependences, code)
                       : Event<schema::task_create>::instant(At{.ticks = ticks}, bits(flags),
                                                             has_dependences, code);
    if ((flags & ompt_task_taskwait) != 0) [[unlikely]]
        begin_dependence_wait(code, ticks);
}

[[gnu::always_inline]] inline void begin_task(Thread& thread, const ompt_data_t* prior,
                                              const ompt_data_t* next, keel_ticks now) {
    const uint64_t site = site_of(next);
    if (site == 0) return;
    const void* code = sites[site].load(std::memory_order_relaxed);
    const Construct construct =
        (next->value & untied_bit) != 0 ? Construct::untied_task : Construct::tied_task;
    Frame& frame = thread.open<schema::task>(construct, code, {.ticks = now}, id_of(next), code);
    frame.task = next;
    frame.interrupted = prior;
}

// Each stretch of a task is a span on the thread that runs it. A tied task keeps its span while
// others run inside it. An untied one gives the thread back, with a switch to the task that it
// interrupted, and may go on elsewhere.
[[gnu::noinline]] void switch_task(ompt_data_t* prior, ompt_task_status_t status,
                                   ompt_data_t* next) {
    Thread* thread = this_thread;
    if (!is_ready(thread)) return make_ready_and_call<switch_task>(prior, status, next);
    if (status == ompt_taskwait_complete && thread->top->construct == Construct::dependence_wait)
        [[unlikely]]
        thread->close_top(KEEL_NOW);
    if (next == nullptr) return record_schedule(prior, status, next, KEEL_NOW);  // no change here

    // The last part of an untied task may have been reported complete by another thread.
    const Frame* top = thread->top;
    if (top->construct == Construct::untied_task && top->task != prior && top->task != next &&
        prior != next) [[unlikely]]
        thread->close_top(at_previous_event);

    const keel_ticks now = host->ticks();
    record_schedule(prior, status, next, now);
    const Frame* slice = running(*thread, prior);
    const bool goes_on = status == ompt_task_switch || status == ompt_task_yield;
    if (slice != nullptr &&
        (!goes_on || (slice->construct == Construct::untied_task && slice->interrupted == next)))
        thread->close_top(now);
    else if (goes_on)
        begin_task(*thread, prior, next, now);
}

// The next two are switch_task for its usual cases, in far fewer instructions.

/// The thread's innermost frame is that of `prior`, which stops running here.
[[gnu::noinline]] void leave_task(const ompt_data_t& prior, ompt_task_status_t status,
                                  const ompt_data_t& next, Thread& thread) {
    const keel_ticks now = host->ticks();
    record_schedule(&prior, status, &next, now);
    thread.close_top(now);
}

/// `prior` is suspended, and keeps any frame that it has.
[[gnu::noinline]] void enter_task(const ompt_data_t& prior, Thread& thread,
                                  const ompt_data_t& next) {
    const keel_ticks now = host->ticks();
    record_schedule(&prior, ompt_task_switch, &next, now);
    begin_task(thread, &prior, &next, now);
}

}  // namespace

void on_task_create(ompt_data_t* /*creator*/, const ompt_frame_t* frame, ompt_data_t* task,
                    int flags, int has_dependences, const void* code) {
    if (Event<schema::task_create>::enabled() || Event<schema::task>::enabled())
        create_task(frame, task, flags, has_dependences != 0, code);
    else
        task->value = word_for(0, unknown_site, flags);
}

void on_task_schedule(ompt_data_t* prior, ompt_task_status_t status, ompt_data_t* next) {
    Thread* thread = thread_for_end();
    if (thread == nullptr) {
        if (Event<schema::task>::enabled() || Event<schema::task_schedule>::enabled())
            switch_task(prior, status, next);
        return;
    }
    if (prior != nullptr && next != nullptr) [[likely]] {
        const Frame& top = *thread->top;
        if (status == ompt_task_complete && running(*thread, prior) != nullptr)
            return leave_task(*prior, status, *next, *thread);
        if (status == ompt_task_switch && thread->has_room()) {
            if (top.construct != Construct::untied_task) return enter_task(*prior, *thread, *next);
            if (top.task == prior)
                return top.interrupted == next ? leave_task(*prior, status, *next, *thread)
                                               : enter_task(*prior, *thread, *next);
        }
    }
    switch_task(prior, status, next);
}

void on_dependences(ompt_data_t* task, const ompt_dependence_t* dependences, int count) {
    const auto size = static_cast<size_t>(count);
    if (size != 0 && is_of_ordered_loop(dependences[0]) &&
        Event<schema::dependence_wait>::enabled())
        follow_ordered_loop({dependences, size});
    if (!Event<schema::dependences>::enabled()) return;
    Thread* thread = self();
    if (thread == nullptr || !thread->scratch.reserve(2 * size)) return;
    keel_value* values = thread->scratch.items;
    for (size_t i = 0; i < size; ++i) {
        values[i].u64 = dependences[i].variable.value;
        values[size + i].u64 = dependences[i].dependence_type;
    }
    const keel_list variables{size, values};
    const keel_list types{size, values + size};
    const At at{.ticks = std::exchange(thread->created_ticks, KEEL_NOW)};
    Event<schema::dependences>::instant(at, id_of(task), &variables, &types);
}

void on_task_dependence(ompt_data_t* source, ompt_data_t* sink) {
    Event<schema::task_dependence>::instant(id_of(source), id_of(sink));
}

}  // namespace keel::ompt
