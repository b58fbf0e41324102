// Threads, parallel regions and implicit tasks.
#include <unistd.h>

#include <string>

#include "callbacks.hpp"
#include "thread.hpp"

namespace keel::ompt {
namespace {

template <const auto& OnThread, const auto& Async, class... Args>
Lifetime begin_lifetime(bool is_async, const Args&... arguments) {
    return {is_async ? Event<Async>::emit({.phase = KEEL_PHASE_BEGIN, .parent = KEEL_PARENT_NONE},
                                          arguments...)
                     : Event<OnThread>::begin(arguments...),
            is_async};
}

template <const auto& OnThread, const auto& Async>
void end_lifetime(Lifetime& lifetime) {
    const keel_id id = std::exchange(lifetime.id, 0);
    if (lifetime.is_async)
        Event<Async>::finish(id);
    else
        Event<OnThread>::end(id);
}

/// Barriers need their regions, whose ends clip them.
[[gnu::always_inline]] inline bool follows_teams() {
    return has_work<schema::implicit_task, schema::sync_region, schema::sync_region_wait>();
}

/// Where the thread keeps the Region for its next level of nesting.
Region*& next_region(Thread& thread) {
    return thread.region != nullptr ? thread.region->inner : thread.outermost;
}

void enter_region(Thread& thread, Region& region, unsigned team_size) {
    const unsigned size =
        team_size < Region::team_sizes ? team_size : team_size % Region::team_sizes;
    region.turn[size] = !region.turn[size];
    region.ending = &region.endings[size][region.turn[size]];
    ++region.number;
    thread.region = &region;
}

[[gnu::noinline]] void name_worker(Thread& thread, unsigned index) {
    on_keel_stack(
        [index] { host->name_thread(("OpenMP thread " + std::to_string(index)).c_str()); });
    thread.is_named = true;
}

[[gnu::always_inline]] inline void open_implicit_task(Thread& thread, const Region& region,
                                                      keel_id parent, ompt_data_t* task,
                                                      unsigned team_size, unsigned index,
                                                      int flags) {
    task->value = thread
                      .open<schema::implicit_task>(Construct::implicit_task, region.code,
                                                   {.parent = parent}, team_size, index,
                                                   bits(flags), region.code, region.internal)
                      .id;
}

[[gnu::noinline]] void begin_as_worker(Thread& thread, const Region& region, ompt_data_t* task,
                                       unsigned team_size, unsigned index, int flags) {
    if (!thread.is_named) name_worker(thread, index);
    thread.ending = region.ending;
    thread.region_number = region.number;
    open_implicit_task(thread, region, region.id, task, team_size, index, flags);
}

[[gnu::noinline]] void begin_implicit_task(const ompt_data_t* parallel, ompt_data_t* task,
                                           unsigned team_size, unsigned index, int flags) {
    static constexpr Region unknown;
    Thread* thread = this_thread;
    if (!is_ready(thread))
        return make_ready_and_call<begin_implicit_task>(parallel, task, team_size, index, flags);
    const Region& region = parallel != nullptr && parallel->ptr != nullptr
                               ? *static_cast<const Region*>(parallel->ptr)
                               : unknown;
    if (index != 0) return begin_as_worker(*thread, region, task, team_size, index, flags);
    open_implicit_task(*thread, region, KEEL_PARENT_CURRENT, task, team_size, index, flags);
}

/// A worker's end is reported only when it is next woken.
[[gnu::noinline]] void end_as_worker(Thread& thread) {
    if (!thread.is_in_construct()) return;
    thread.close(Construct::implicit_task, thread.region_end());
    thread.ending = nullptr;
}

void end_implicit_task(unsigned index) {
    Thread* thread = this_thread;
    if (thread == nullptr) return;
    if (index != 0 && thread->ending != nullptr) return end_as_worker(*thread);
    thread->close(Construct::implicit_task);
}

/// The runtime starts again in every forked child. Most only go on to exec, and should get neither
/// files nor Keel's thread, so these first events wait until the child uses OpenMP.
struct Postponed {
    Thread* thread;
    ompt_data_t* task;
    unsigned team_size;
    unsigned index;
    int flags;
};
constinit thread_local Postponed postponed [[gnu::tls_model("initial-exec")]]{};
constinit std::atomic<int> runtime_pid = 0;

/// Gives the thread all that `begin_region` needs. False if memory is short.
bool prepare_for_region(const void* code) {
    Thread* thread = thread_for_begin(true);
    if (thread == nullptr) return false;
    thread->track(thread->place(code));
    Region*& region = next_region(*thread);
    if (region == nullptr) region = new (std::nothrow) Region{.outer = thread->region};
    return region != nullptr;
}

[[gnu::noinline]] void open_region_with_frame(Thread& thread, const ompt_frame_t* frame,
                                              unsigned requested, int flags, bool nested) {
    Region& region = *thread.region;
    const ompt_frame_t& caller = frame_or_none(frame);
    region.id = thread
                    .open<schema::parallel_with_frame>(
                        Construct::parallel, region.code, {}, region.code, requested, bits(flags),
                        nested, region.internal, caller.exit_frame.ptr, caller.enter_frame.ptr,
                        caller.exit_frame_flags, caller.enter_frame_flags)
                    .id;
}

[[gnu::noinline]] void begin_region(const ompt_frame_t* frame, ompt_data_t* parallel,
                                    unsigned requested, int flags, const void* code) {
    Thread& thread = *this_thread;
    Region& region = *next_region(thread);
    const bool nested = thread.is_worker || thread.region != nullptr;
    enter_region(thread, region, requested);
    parallel->ptr = &region;

    // The runtime has regions of its own: one that keeps its helper threads, and one in each team
    // of a league.
    region.internal = nested ? code == nullptr : in_runtime(code);
    region.code = code = thread.place(code);
    if (records_frames) return open_region_with_frame(thread, frame, requested, flags, nested);
    region.id = thread
                    .open<schema::parallel>(Construct::parallel, code, {}, code, requested,
                                            bits(flags), nested, region.internal)
                    .id;
}

[[gnu::noinline]] void prepare_and_begin_region(const ompt_frame_t* frame, ompt_data_t* parallel,
                                                unsigned requested, int flags, const void* code) {
    if (prepare_for_region(code)) begin_region(frame, parallel, requested, flags, code);
}

[[gnu::noinline]] void end_region(Thread& thread) {
    const keel_ticks now = host->ticks();
    const Region& region = *std::exchange(thread.region, thread.region->outer);
    Ending& ending = *region.ending;
    ending.region_number.store(region.number, std::memory_order_relaxed);
    ending.ticks.store(now, std::memory_order_release);
    thread.close(Construct::parallel, now);
}

/// The implicit task of a thread outside any region, or of a team in a league.
[[gnu::noinline]] void initial_task(ompt_scope_endpoint_t endpoint, ompt_data_t* parallel,
                                    ompt_data_t* task, unsigned team_size, unsigned index,
                                    int flags) {
    if (this_thread == nullptr && postponed.thread != nullptr) {
        postponed = {postponed.thread, task, team_size, index, flags};
        return;
    }
    Thread* thread = self();
    if (thread == nullptr) return;
    const bool is_root = !thread->is_worker && thread->region == nullptr && index != 0;
    if (endpoint == ompt_scope_end) {
        if (is_root)
            end_lifetime<schema::initial_task, schema::async_initial_task>(thread->initial_task);
        else
            end_implicit_task(index);
    } else if (!is_root) {
        if (follows_teams()) begin_implicit_task(parallel, task, team_size, index, flags);
    } else if (thread->initial_task.id == 0) {
        thread->initial_task = begin_lifetime<schema::initial_task, schema::async_initial_task>(
            host->current_id() != thread->life.id, team_size, index, bits(flags));
        task->value = thread->initial_task.id;
    }
}

}  // namespace

Thread* resume_thread() {
    const Postponed start = std::exchange(postponed, {});
    if (start.thread == nullptr) return nullptr;
    this_thread = start.thread;
    on_thread_begin(ompt_thread_initial, nullptr);
    if (start.task != nullptr)
        on_implicit_task(ompt_scope_begin, nullptr, start.task, start.team_size, start.index,
                         start.flags);
    return this_thread;
}

void on_thread_begin(ompt_thread_t type, ompt_data_t* /*thread_data*/) {
    const int pid = getpid();
    const int previous_pid = runtime_pid.exchange(pid);
    const bool forked = previous_pid != 0 && previous_pid != pid;
    if (forked && postponed.thread != nullptr) this_thread = postponed.thread;
    Thread* thread = self();
    if (thread == nullptr) return;
    if (forked) {
        postponed = {std::exchange(this_thread, nullptr)};
        return;
    }
    // A second runtime may start on a known thread.
    if (std::exchange(thread->pid, pid) == pid) return;
    thread->forget_frames();
    thread->reentry_count = 0;
    thread->ending = nullptr;
    thread->acquiring = thread->data_op = 0;
    thread->region = nullptr;
    thread->tracked_code = nullptr;
    thread->initial_task = {};
    thread->is_worker = type == ompt_thread_worker;
    thread->is_named = false;
    thread->life =
        begin_lifetime<schema::thread, schema::async_thread>(host->current_id() != 0, type);
}

void on_thread_end(ompt_data_t* /*thread_data*/) {
    Thread* thread = this_thread;
    if (thread == nullptr) return;
    end_lifetime<schema::thread, schema::async_thread>(thread->life);
    thread->pid = 0;
    thread->forget_frames();
}

void on_parallel_begin(ompt_data_t* /*task*/, const ompt_frame_t* frame, ompt_data_t* parallel,
                       unsigned requested, int flags, const void* code) {
    parallel->ptr = nullptr;
    if (!Event<schema::parallel>::enabled() && !follows_teams()) return;
    Thread* thread = this_thread;
    if (is_ready(thread) && next_region(*thread) != nullptr && code == thread->tracked_code &&
        code != nullptr) [[likely]]
        return begin_region(frame, parallel, requested, flags, code);
    prepare_and_begin_region(frame, parallel, requested, flags, code);
}

void on_parallel_end(ompt_data_t* /*parallel*/, ompt_data_t* /*task*/, int /*flags*/,
                     const void* /*code*/) {
    Thread* thread = thread_for_end();
    if (thread != nullptr && thread->region != nullptr) end_region(*thread);
}

void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t* parallel, ompt_data_t* task,
                      unsigned team_size, unsigned index, int flags) {
    if ((flags & ompt_task_initial) != 0) [[unlikely]]
        return initial_task(endpoint, parallel, task, team_size, index, flags);
    if (endpoint == ompt_scope_end) return end_implicit_task(index);
    if (follows_teams()) begin_implicit_task(parallel, task, team_size, index, flags);
}

}  // namespace keel::ompt
