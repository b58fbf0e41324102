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
bool follows_teams() {
    return has_work<schema::implicit_task, schema::sync_region, schema::sync_region_wait>();
}

Region* enter_region(Thread& thread, unsigned team_size) {
    Region*& region = thread.region != nullptr ? thread.region->inner : thread.outermost;
    if (region == nullptr) [[unlikely]] {
        region = new (std::nothrow) Region;
        if (region == nullptr) return nullptr;
        region->outer = thread.region;
    }
    const unsigned size = team_size % Region::team_sizes;
    region->turn[size] = !region->turn[size];
    region->ending = &region->endings[size][region->turn[size]];
    ++region->number;
    return thread.region = region;
}

[[gnu::noinline]] void name_worker(Thread& thread, unsigned index) {
    slowly([index] { host->name_thread(("OpenMP thread " + std::to_string(index)).c_str()); });
    thread.is_named = true;
}

void begin_implicit_task(const Region* region, ompt_data_t* task, unsigned team_size,
                         unsigned index, int flags) {
    static constexpr Region unknown;
    Thread* thread = to_open(follows_teams());
    if (thread == nullptr) return;
    if (region == nullptr) region = &unknown;

    At at;
    if (index != 0) {
        if (!thread->is_named) name_worker(*thread, index);
        at.parent = region->id;
        thread->ending = region->ending;
        thread->region_number = region->number;
    }
    task->value =
        thread
            ->open<schema::implicit_task>(Construct::implicit_task, region->code, at, team_size,
                                          index, bits(flags), region->code, region->internal)
            .id;
}

void end_implicit_task(unsigned index) {
    Thread* thread = to_close();
    if (thread == nullptr) return;
    const bool late = index != 0 && thread->ending != nullptr;
    thread->close(Construct::implicit_task, late ? thread->region_end() : KEEL_NOW);
    if (late) thread->ending = nullptr;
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

[[gnu::noinline]] void begin_region(const ompt_frame_t* frame, ompt_data_t* parallel,
                                    unsigned requested, int flags, const void* code) {
    Thread* thread = to_open(true);
    if (thread == nullptr) return;
    const bool nested = thread->is_worker || thread->region != nullptr;
    Region* region = enter_region(*thread, requested);
    if (region == nullptr) return;

    // The runtime has regions of its own: one that keeps its helper threads, and one in each team
    // of a league.
    region->internal = nested ? code == nullptr : in_runtime(code);
    region->code = code = thread->place(code);
    thread->track(code);
    const ompt_frame_t& caller = frame_or_none(frame);
    const Frame& opened =
        records_frames
            ? thread->open<schema::parallel_with_frame>(
                  Construct::parallel, code, {}, code, requested, bits(flags), nested,
                  region->internal, caller.exit_frame.ptr, caller.enter_frame.ptr,
                  caller.exit_frame_flags, caller.enter_frame_flags)
            : thread->open<schema::parallel>(Construct::parallel, code, {}, code, requested,
                                             bits(flags), nested, region->internal);
    region->id = opened.id;
    parallel->ptr = region;
}

[[gnu::noinline]] void implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t* parallel,
                                     ompt_data_t* task, unsigned team_size, unsigned index,
                                     int flags) {
    if (this_thread == nullptr && postponed.thread != nullptr && (flags & ompt_task_initial) != 0) {
        postponed = {postponed.thread, task, team_size, index, flags};
        return;
    }
    const auto* region = parallel != nullptr ? static_cast<const Region*>(parallel->ptr) : nullptr;
    Thread* thread = self();
    if (thread == nullptr) return;
    // The teams of a league have initial tasks too, but inside a region.
    const bool is_root = (flags & ompt_task_initial) != 0 && !thread->is_worker &&
                         thread->region == nullptr && index != 0;
    if (endpoint == ompt_scope_end) {
        if (is_root)
            end_lifetime<schema::initial_task, schema::async_initial_task>(thread->initial_task);
        else
            end_implicit_task(index);
    } else if (!is_root) {
        begin_implicit_task(region, task, team_size, index, flags);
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
    thread->depth = thread->reentry_count = 0;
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
    thread->depth = 0;
}

void on_parallel_begin(ompt_data_t* /*task*/, const ompt_frame_t* frame, ompt_data_t* parallel,
                       unsigned requested, int flags, const void* code) {
    parallel->ptr = nullptr;
    if (Event<schema::parallel>::enabled() || follows_teams())
        begin_region(frame, parallel, requested, flags, code);
}

void on_parallel_end(ompt_data_t* /*parallel*/, ompt_data_t* /*task*/, int /*flags*/,
                     const void* /*code*/) {
    Thread* thread = to_close();
    if (thread == nullptr || thread->region == nullptr) return;
    const Region& region = *std::exchange(thread->region, thread->region->outer);
    const keel_ticks now = host->ticks();
    region.ending->region_number.store(region.number, std::memory_order_relaxed);
    region.ending->ticks.store(now, std::memory_order_release);
    thread->close(Construct::parallel, now);
}

void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t* parallel, ompt_data_t* task,
                      unsigned team_size, unsigned index, int flags) {
    if ((flags & ompt_task_initial) != 0 || follows_teams())
        implicit_task(endpoint, parallel, task, team_size, index, flags);
}

}  // namespace keel::ompt
