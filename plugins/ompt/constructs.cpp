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
    if (thread.depth != 0 && thread.top()->construct == Construct::worksharing) [[unlikely]]
        thread.close_top(ticks);
}

template <const auto& S, class... Args>
[[gnu::noinline]] void scope(Construct construct, ompt_scope_endpoint_t endpoint, const void* code,
                             const Args&... arguments) {
    if ((endpoint & ompt_scope_begin) != 0)
        if (Thread* thread = to_open(Event<S>::enabled())) {
            if (construct == Construct::worksharing) end_worksharing(*thread, KEEL_NOW);
            code = thread->place(code);
            thread->open<S>(construct, code, {}, arguments..., code);
        }
    if ((endpoint & ompt_scope_end) != 0)
        if (Thread* thread = to_close()) thread->close(construct);
}

// Except in a taskgroup, the runtime reports a region's begin and its wait's begin back to back,
// and so their ends. Each pair shares one reading of the clock.
void begin_sync_region(ompt_sync_region_t kind, const void* code) {
    Thread* thread = to_open(true);
    if (thread == nullptr) return;
    const keel_ticks now = host->ticks();
    if (is_barrier(kind)) end_worksharing(*thread, now);
    code = thread->place(code);
    thread->open<schema::sync_region>(Construct::sync_region, code, {.ticks = now}, kind, code);
    thread->sync_ticks = kind != ompt_sync_region_taskgroup ? now : KEEL_NOW;
}

void begin_wait(ompt_sync_region_t kind, const void* code) {
    Thread* thread = to_open(true);
    if (thread == nullptr) return;
    const keel_ticks shared = std::exchange(thread->sync_ticks, KEEL_NOW);
    code = thread->place(code);
    thread->open<schema::sync_region_wait>(Construct::wait, code, {.ticks = shared}, kind, code);
}

void end_wait(ompt_sync_region_t kind, const ompt_data_t* parallel) {
    Thread* thread = to_close();
    if (thread == nullptr) return;
    const keel_ticks ticks =
        ends_late(*thread, kind, parallel) ? thread->region_end() : host->ticks();
    thread->close(Construct::wait, ticks);
    if (kind != ompt_sync_region_taskgroup && thread->depth != 0) thread->sync_ticks = ticks;
}

void end_sync_region(ompt_sync_region_t kind, const ompt_data_t* parallel) {
    Thread* thread = to_close();
    if (thread == nullptr) return;
    const keel_ticks shared = std::exchange(thread->sync_ticks, KEEL_NOW);
    thread->close(Construct::sync_region,
                  ends_late(*thread, kind, parallel) ? thread->region_end() : shared);
}

template <auto Begin, auto End>
[[gnu::noinline]] void around(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint,
                              const ompt_data_t* parallel, const void* code) {
    if ((endpoint & ompt_scope_begin) != 0) Begin(kind, code);
    if ((endpoint & ompt_scope_end) != 0) End(kind, parallel);
}

}  // namespace

void on_work(ompt_work_t type, ompt_scope_endpoint_t endpoint, ompt_data_t* /*parallel*/,
             ompt_data_t* /*task*/, uint64_t count, const void* code) {
    if (!has_work<schema::work>()) return;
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
                    ompt_data_t* /*task*/, const void* code) {
    if (has_work<schema::sync_region>())
        around<begin_sync_region, end_sync_region>(kind, endpoint, parallel, code);
}

void on_sync_region_wait(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint,
                         ompt_data_t* parallel, ompt_data_t* /*task*/, const void* code) {
    if (has_work<schema::sync_region_wait>())
        around<begin_wait, end_wait>(kind, endpoint, parallel, code);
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
