// Locks, and critical, atomic and ordered regions.
#include <algorithm>

#include "callbacks.hpp"
#include "thread.hpp"

namespace keel::ompt {
namespace {

using Acquire = Event<schema::mutex_acquire>;

void end_reentry(Thread& thread, ompt_wait_id_t lock) {
    Thread::Reentry* const first = thread.reentries.items;
    Thread::Reentry* const last = first + thread.reentry_count;
    // Different locks may be released in any order.
    for (Thread::Reentry* entry = last; entry != first;)
        if ((--entry)->lock == lock) {
            Event<schema::nest_lock>::finish(entry->id);
            std::copy(entry + 1, last, entry);
            --thread.reentry_count;
            return;
        }
}

bool is_test(ompt_mutex_t kind) {
    return kind == ompt_mutex_test_lock || kind == ompt_mutex_test_nest_lock;
}

[[gnu::noinline]] void begin_any_acquire(ompt_mutex_t kind, unsigned hint, unsigned impl,
                                         ompt_wait_id_t lock, const void* code) {
    Thread* thread = self();
    if (thread == nullptr) return;
    // A test never waits, and nothing reports that it failed. Older runtimes do not tell it from a
    // set, so its span may still be open here.
    Acquire::end_at(thread->acquiring, at_previous_event);
    thread->acquiring = Acquire::begin(kind, hint, impl, lock, thread->place(code));
    if (is_test(kind)) Acquire::end_at(std::exchange(thread->acquiring, 0), at_previous_event);
}

/// The usual case of the above, in fewer instructions.
[[gnu::noinline]] void begin_plain_acquire(ompt_mutex_t kind, unsigned hint, unsigned impl,
                                           ompt_wait_id_t lock, const void* code, Thread& thread) {
    thread.acquiring = Acquire::begin(kind, hint, impl, lock, thread.place(code));
}

[[gnu::noinline]] void end_acquire(ompt_mutex_t kind, ompt_wait_id_t lock, const void* code,
                                   Thread& thread) {
    // Stored before the calls, so that they need not be kept in registers meanwhile.
    const keel_value values[] = {
        {.u64 = kind}, {.u64 = lock}, {.u64 = reinterpret_cast<uintptr_t>(thread.place(code))}};
    static_assert(std::size(values) == schema::mutex_acquired.field_count);
    const keel_id wait = std::exchange(thread.acquiring, 0);
    const keel_ticks now = host->ticks();
    Acquire::end_at(wait, now);
    keel_instant_at(Event<schema::mutex_acquired>::handle, values, KEEL_PARENT_CURRENT, now);
}

}  // namespace

void on_lock_init(ompt_mutex_t kind, unsigned hint, unsigned impl, ompt_wait_id_t lock,
                  const void* code) {
    Event<schema::lock_init>::instant(kind, hint, impl, lock, code);
}

void on_lock_destroy(ompt_mutex_t kind, ompt_wait_id_t lock, const void* code) {
    Event<schema::lock_destroy>::instant(kind, lock, code);
}

void on_mutex_acquire(ompt_mutex_t kind, unsigned hint, unsigned impl, ompt_wait_id_t lock,
                      const void* code) {
    if (!Acquire::enabled()) return;
    Thread* thread = this_thread;
    if (thread == nullptr || thread->acquiring != 0 || is_test(kind)) [[unlikely]]
        return begin_any_acquire(kind, hint, impl, lock, code);
    begin_plain_acquire(kind, hint, impl, lock, code, *thread);
}

void on_mutex_acquired(ompt_mutex_t kind, ompt_wait_id_t lock, const void* code) {
    Thread* thread = this_thread;
    if (thread != nullptr && (thread->acquiring != 0 || Event<schema::mutex_acquired>::enabled()))
        end_acquire(kind, lock, code, *thread);
}

void on_mutex_released(ompt_mutex_t kind, ompt_wait_id_t lock, const void* code) {
    Event<schema::mutex_released>::instant(kind, lock, code);
}

void on_nest_lock(ompt_scope_endpoint_t endpoint, ompt_wait_id_t lock, const void* code) {
    Thread* thread = self();
    if (thread == nullptr) return;
    if (endpoint == ompt_scope_end) return end_reentry(*thread, lock);
    Acquire::end(std::exchange(thread->acquiring, 0));
    if (thread->reentries.reserve(thread->reentry_count + 1))
        thread->reentries.items[thread->reentry_count++] = {
            lock, Event<schema::nest_lock>::emit({.phase = KEEL_PHASE_BEGIN}, lock, code)};
}

}  // namespace keel::ompt
