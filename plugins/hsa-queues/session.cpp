#include "session.hpp"

#include <sys/syscall.h>

#include <base/threads.hpp>

namespace keel::hsa_queues {

using namespace std::chrono_literals;

Session::Session(Host host, const Clients& clients, const void* live_api)
    : state_{host, clients, {host, live_api}} {}

SlotRings& Session::take_slot_rings() {
    if (spare_slot_rings_.empty()) {
        SlotRings& fresh = slot_rings_.emplace_back(state_);
        fresh.older = newest_slot_rings_;
        newest_slot_rings_ = &fresh;
        return fresh;
    }
    SlotRings* slot_rings = spare_slot_rings_.back();
    spare_slot_rings_.pop_back();
    return *slot_rings;
}

// The newest first: a queue that another thread is destroying may have had the same address.
Queue* Session::find(const hsa_queue_t* handle) {
    const auto found = std::find_if(queues_.rbegin(), queues_.rend(),
                                    [&](const auto& queue) { return queue->handle() == handle; });
    return found != queues_.rend() ? found->get() : nullptr;
}

bool Session::follows(const hsa_queue_t* handle) {
    const Lock lock(mutex_);
    return find(handle) != nullptr;
}

bool Session::attach(hsa_queue_t* handle, const keel_hsa_agent& agent) {
    Lock lock(mutex_);
    if (!state_.waiter) state_.waiter.emplace(alarm_ = make_signal(runtime(), true));
    if (!thread_.joinable())
        thread_ = base::start_thread(
            "keel-hsa-queues", [this] { complete_packets(); }, base::small_stack_bytes);
    state_.own_tid.wait(0);
    queues_.reserve(queues_.size() + 1);
    auto queue = std::make_unique<Queue>(state_, take_slot_rings(), agent, handle);
    if (runtime()[hsa::amd::queue_intercept_register](handle, Queue::intercept, queue.get()) !=
        HSA_STATUS_SUCCESS) {
        spare_slot_rings_.push_back(&queue->slot_rings());
        return false;
    }
    runtime()[hsa::amd::profiling_set_profiler_enabled](handle, 1);
    by_handle_.replace(reinterpret_cast<uintptr_t>(handle), queue.get());
    const keel_hsa_queue& description = queues_.emplace_back(std::move(queue))->description();
    state_.waiter->wake();
    lock.unlock();
    state_.clients.tell(&keel_hsa_client::on_queue, &description);
    return true;
}

hsa_status_t Session::destroy(hsa_queue_t* handle) {
    Lock lock(mutex_);
    Queue* queue = find(handle);
    lock.unlock();
    // First, since another thread's new queue may get this address.
    const auto key = reinterpret_cast<uintptr_t>(handle);
    by_handle_.take(key);
    const hsa_status_t status = runtime().core().hsa_queue_destroy_fn(handle);
    if (queue == nullptr) return status;
    if (status == HSA_STATUS_SUCCESS)
        state_.slow.run([&] { forget(*queue); });
    else
        by_handle_.add(key, queue);
    return status;
}

void Session::forget(Queue& queue) {
    const Lock lock(mutex_);
    while (queue.sweep_polled() + queue.sweep_interrupting() != 0) continue;
    queue.abandon_pending();
    queue.slot_rings().polled.clear();
    queue.slot_rings().interrupting.clear();
    spare_slot_rings_.push_back(&queue.slot_rings());
    std::erase_if(queues_, [&](const auto& other) { return other.get() == &queue; });
    state_.waiter->wake();
}

Session::Swept Session::sweep() {
    Swept swept;
    for (const auto& queue : queues_) {
        swept.polled += queue->sweep_polled();
        swept.interrupting += queue->sweep_interrupting();
    }
    return swept;
}

size_t Session::sweep_from_outside() {
    const Swept swept = sweep();
    if (swept.interrupting != 0) state_.waiter->wake();  // its signals were just rearmed
    return swept.polled + swept.interrupting;
}

// The lock is taken once for a wait, however many kernels it covers. If the session's thread has
// it, that thread is recording those very kernels.
void Session::sweep_for_program() {
    if (InsideService::now() || state_.is_finished) return;
    const InsideService inside;
    const int program_errno = errno;
    for (const Lock lock(mutex_); const auto& queue : queues_)
        while (queue->sweep_polled() >= Queue::sweep_batch) continue;
    errno = program_errno;
}

void Session::complete_packets() {
    constexpr uint32_t busy_period_ms = 2;
    constexpr uint32_t idle_period_ms = 20;
    state_.own_tid = static_cast<uint32_t>(syscall(SYS_gettid));
    state_.own_tid.notify_one();
    SignalWaiter& waiter = *state_.waiter;
    std::vector<hsa_signal_t> signals;
    while (true) {
        waiter.prepare();
        if (state_.is_shut_down) return;
        Lock lock(mutex_);
        const Swept swept = sweep();
        signals.clear();
        for (const auto& queue : queues_)
            queue->slot_rings().interrupting.list_next_signals(signals);
        lock.unlock();
        if (swept.polled >= Queue::sweep_batch) continue;
        // No spinning first: the thread that was just signalled may need this very core.
        waiter.sleep(signals, swept.polled != 0 ? busy_period_ms : idle_period_ms);
    }
}

void Session::flush() {
    const Lock lock(mutex_);
    while (sweep_from_outside() >= Queue::sweep_batch) continue;
}

void Session::finish() {
    using Clock = std::chrono::steady_clock;
    constexpr auto max_standstill = 250ms;
    constexpr auto max_wait = 1s;
    constexpr auto poll_period = 200us;
    if (state_.is_finished.exchange(true)) return;
    const auto begin = Clock::now();
    auto last_progress = begin;
    Lock lock(mutex_);
    while (true) {
        while (sweep_from_outside() != 0) last_progress = Clock::now();
        const auto now = Clock::now();
        if (now - last_progress > max_standstill || now - begin > max_wait ||
            std::ranges::none_of(queues_, &Queue::has_unreported_packets))
            break;
        // The lock is kept, so that all progress is seen here.
        std::this_thread::sleep_for(poll_period);
    }
    for (const auto& queue : queues_) queue->abandon_pending();
}

void Session::shut_down() {
    finish();
    state_.is_shut_down = true;
    stop_catching_up();
    if (!state_.waiter) return;
    state_.waiter->wake();
    if (thread_.joinable()) thread_.join();
    const Lock lock(mutex_);
    // The runtime keeps pointers to the queues that the program has not destroyed.
    for (auto& queue : queues_) static_cast<void>(queue.release());
    queues_.clear();
    for (SlotRings& slot_rings : slot_rings_) {
        slot_rings.polled.destroy_signals();
        slot_rings.interrupting.destroy_signals();
    }
    state_.waiter.reset();
    runtime().core().hsa_signal_destroy_fn(alarm_);
}

}  // namespace keel::hsa_queues
