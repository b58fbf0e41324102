// Worksharing, synchronisation and the small constructs.
#include <cstring>

#include "callbacks.hpp"
#include "thread.hpp"

namespace keel::ompt {
namespace {

bool is_barrier(ompt_sync_region_t kind) {
    return kind != ompt_sync_region_taskwait && kind != ompt_sync_region_taskgroup;
}

/// Whether a worker's end of this barrier is reported only when the worker is next woken.
bool ends_late(const Thread& thread, ompt_sync_region_t kind, const ompt_data_t* parallel) {
    return parallel == nullptr && thread.ending != nullptr && thread.region == nullptr &&
           is_barrier(kind);
}

bool holds_no_barrier(ompt_work_t type) {
    return type != ompt_work_taskloop && type != ompt_work_distribute && type != ompt_work_scope &&
           type != ompt_work_workshare;
}

/// A barrier or a worksharing construct shows that the one before is over, reported or not.
void end_worksharing(Thread& thread, keel_ticks ticks) {
    if (thread.top->construct == Construct::worksharing) [[unlikely]]
        thread.close_top(ticks);
}

template <const auto& S, class... Args>
[[gnu::noinline]] void begin_construct(Construct construct, const void* code, Args... arguments) {
    Thread* thread = this_thread;
    if (!is_ready(thread))
        return make_ready_and_call<begin_construct<S, Args...>>(construct, code, arguments...);
    if (construct == Construct::worksharing) end_worksharing(*thread, KEEL_NOW);
    code = thread->place(code);
    thread->open<S>(construct, code, {}, arguments..., code);
}

void end_construct(Construct construct) {
    if (Thread* thread = this_thread) thread->close(construct);
}

template <const auto& S, class... Args>
[[gnu::cold, gnu::noinline]] void begin_and_end(Construct construct, const void* code,
                                                Args... arguments) {
    begin_construct<S>(construct, code, arguments...);
    end_construct(construct);
}

/// A begin that is not recorded needs a frame only inside another: see thread_for_begin.
template <const auto& S, class... Args>
void scope(Construct construct, ompt_scope_endpoint_t endpoint, const void* code,
           Args... arguments) {
    if (endpoint == ompt_scope_end) return end_construct(construct);
    if (!has_work<S>()) return;
    if (endpoint == ompt_scope_begin) [[likely]]
        return begin_construct<S>(construct, code, arguments...);
    begin_and_end<S>(construct, code, arguments...);
}

// Except in a taskgroup, the runtime reports a region's begin and its wait's begin back to back,
// and so their ends. Each pair shares one reading of the clock.
[[gnu::noinline]] void begin_sync_region(ompt_sync_region_t kind, const void* code) {
    Thread* thread = this_thread;
    if (!is_ready(thread)) return make_ready_and_call<begin_sync_region>(kind, code);
    const keel_ticks now = host->ticks();
    if (thread->top->construct == Construct::worksharing && is_barrier(kind)) [[unlikely]]
        thread->close_top(now);
    thread->sync_ticks = kind != ompt_sync_region_taskgroup ? now : KEEL_NOW;
    code = thread->place(code);
    thread->open<schema::sync_region>(Construct::sync_region, code, {.ticks = now}, kind, code);
}

[[gnu::noinline]] void begin_wait(ompt_sync_region_t kind, const void* code) {
    Thread* thread = this_thread;
    if (!is_ready(thread)) return make_ready_and_call<begin_wait>(kind, code);
    const keel_ticks shared = std::exchange(thread->sync_ticks, KEEL_NOW);
    code = thread->place(code);
    thread->open<schema::sync_region_wait>(Construct::wait, code, {.ticks = shared}, kind, code);
}

[[gnu::noinline]] void end_wait(ompt_sync_region_t kind, Thread& thread,
                                const ompt_data_t* parallel) {
    const keel_ticks ticks =
        ends_late(thread, kind, parallel) ? thread.region_end() : host->ticks();
    // Only the end of a region that has a frame takes the reading away again.
    if (kind != ompt_sync_region_taskgroup && thread.top[-1].construct != Construct::none)
        thread.sync_ticks = ticks;
    thread.close(Construct::wait, ticks);
}

[[gnu::noinline]] void end_late_sync_region(Thread& thread) {
    thread.close(Construct::sync_region, thread.region_end());
}

[[gnu::always_inline]] inline void end_sync_region(ompt_sync_region_t kind,
                                                   const ompt_data_t* parallel) {
    Thread* thread = thread_for_end();
    if (thread == nullptr) return;
    const keel_ticks shared = std::exchange(thread->sync_ticks, KEEL_NOW);
    if (ends_late(*thread, kind, parallel)) [[unlikely]]
        return end_late_sync_region(*thread);
    thread->close(Construct::sync_region, shared);
}

/// For ompt_scope_beginend, which is rare.
template <auto Callback>
[[gnu::cold, gnu::noinline]] void call_for_both_ends(ompt_sync_region_t kind,
                                                     ompt_scope_endpoint_t endpoint,
                                                     ompt_data_t* parallel, ompt_data_t* task,
                                                     const void* code) {
    for (const ompt_scope_endpoint_t one : {ompt_scope_begin, ompt_scope_end})
        if ((endpoint & one) != 0) Callback(kind, one, parallel, task, code);
}

}  // namespace

void on_work(ompt_work_t type, ompt_scope_endpoint_t endpoint, ompt_data_t* /*parallel*/,
             ompt_data_t* /*task*/, uint64_t count, const void* code) {
    scope<schema::work>(holds_no_barrier(type) ? Construct::worksharing : Construct::other_work,
                        endpoint, code, type, count);
}

void on_dispatch(ompt_data_t* /*parallel*/, ompt_data_t* /*task*/, ompt_dispatch_t kind,
                 ompt_data_t instance) {
    using Dispatch = Event<schema::dispatch>;
    if (kind == ompt_dispatch_section) {
        Dispatch::instant(kind, none, none, instance.ptr);
    } else if (kind == ompt_dispatch_iteration) {
        Dispatch::instant(kind, instance.value, 1, nullptr);
    } else {
        const auto& chunk = *static_cast<const ompt_dispatch_chunk_t*>(instance.ptr);
        Dispatch::instant(kind, chunk.start, chunk.iterations, nullptr);
    }
}

void on_masked(ompt_scope_endpoint_t endpoint, ompt_data_t* /*parallel*/, ompt_data_t* /*task*/,
               const void* code) {
    scope<schema::masked>(Construct::masked, endpoint, code);
}

void on_sync_region(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t* parallel,
                    ompt_data_t* task, const void* code) {
    if (endpoint == ompt_scope_end) return end_sync_region(kind, parallel);
    if (!has_work<schema::sync_region>()) return;
    if (endpoint == ompt_scope_begin) return begin_sync_region(kind, code);
    call_for_both_ends<on_sync_region>(kind, endpoint, parallel, task, code);
}

void on_sync_region_wait(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint,
                         ompt_data_t* parallel, ompt_data_t* task, const void* code) {
    if (endpoint == ompt_scope_end) {
        if (Thread* thread = thread_for_end()) end_wait(kind, *thread, parallel);
        return;
    }
    if (!has_work<schema::sync_region_wait>()) return;
    if (endpoint == ompt_scope_begin) return begin_wait(kind, code);
    call_for_both_ends<on_sync_region_wait>(kind, endpoint, parallel, task, code);
}

void on_reduction(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint,
                  ompt_data_t* /*parallel*/, ompt_data_t* /*task*/, const void* code) {
    scope<schema::reduction>(Construct::reduction, endpoint, code, kind);
}

void on_flush(ompt_data_t* /*thread_data*/, const void* code) {
    Event<schema::flush>::instant(code);
}

void on_cancel(ompt_data_t* /*task*/, int flags, const void* code) {
    Event<schema::cancel>::instant(bits(flags), code);
}

void on_error(ompt_severity_t severity, const char* message, size_t length, const void* code) {
    // A Fortran message has no terminator.
    char* copy = message != nullptr ? strndup(message, length) : nullptr;
    Event<schema::error>::instant(severity, copy, code);
    free(copy);
}

}  // namespace keel::ompt
