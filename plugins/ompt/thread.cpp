#include "thread.hpp"

namespace keel::ompt {
namespace {

std::atomic<Thread*> all_threads{nullptr};

}  // namespace

constinit thread_local Thread* this_thread = nullptr;

Thread* adopt_thread() {
    if (Thread* thread = resume_thread()) return thread;
    for (Thread* thread = all_threads.load(); thread != nullptr; thread = thread->next)
        if (!thread->in_use.load(std::memory_order_relaxed) && !thread->in_use.exchange(true))
            return this_thread = thread;

    auto* thread = new (std::nothrow) Thread;
    if (thread == nullptr) return nullptr;
    thread->next = all_threads.load();
    while (!all_threads.compare_exchange_weak(thread->next, thread)) {
    }
    return this_thread = thread;
}

void release_thread() {
    Thread* thread = std::exchange(this_thread, nullptr);
    if (thread != nullptr) thread->in_use.store(false);
}

keel_ticks Thread::region_end() const {
    const keel_ticks ticks = ending->ticks.load(std::memory_order_acquire);
    const uint64_t ended = ending->region_number.load(std::memory_order_relaxed);
    if (ended == region_number) return ticks;
    return ended < region_number ? KEEL_NOW : at_previous_event;
}

// GCC makes no call at the end of a single, a cancelled loop may have no end, and an untied task
// whose parts overlap is reported complete by whichever thread leaves it last.
void Thread::close_outer(Construct construct, keel_ticks ticks) {
    const bool ends_region = construct <= Construct::implicit_task;
    ptrdiff_t inner_count = 0;
    for (const Frame* frame = top; frame->construct != construct; --frame, ++inner_count)
        if (frame->construct == Construct::none ||
            (!ends_region && frame->construct <= Construct::tied_task))
            return;
    for (; inner_count > 0; --inner_count)
        close_top(top->construct == Construct::untied_task ? at_previous_event : ticks);
    close_top(ticks);
}

bool Thread::add_room() {
    const size_t depth = frames.items != nullptr ? top - frames.items : 0;
    if (!frames.reserve(depth + 2)) return false;
    top = frames.items + depth;
    last_frame = frames.items + frames.capacity - 1;
    return true;
}

}  // namespace keel::ompt
