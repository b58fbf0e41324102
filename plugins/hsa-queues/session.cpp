#include "session.hpp"

#include <sys/syscall.h>

#include <base/threads.hpp>

namespace keel::hsa_queues {

using namespace std::chrono_literals;

Session::Session(Host host, const Clients& clients, const void* live_api)
    : shared_{host, clients, {host, live_api}} {}

Lanes& Session::take_lanes() {
    if (spare_lanes_.empty()) {
        Lanes& fresh = lanes_.emplace_back(shared_);
        fresh.older = newest_lanes_;
        newest_lanes_ = &fresh;
        return fresh;
    }
    Lanes* lanes = spare_lanes_.back();
    spare_lanes_.pop_back();
    return *lanes;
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
    if (!shared_.sleeper) shared_.sleeper.emplace(alarm_ = make_signal(runtime(), true));
    if (!thread_.joinable())
        thread_ = base::start_thread(
            "keel-hsa-queues", [this] { complete_packets(); }, base::small_stack_bytes);
    shared_.own_tid.wait(0);
    queues_.reserve(queues_.size() + 1);
    auto queue = std::make_unique<Queue>(shared_, take_lanes(), agent, handle);
    if (runtime()[hsa::amd::queue_intercept_register](handle, Queue::intercept, queue.get()) !=
        HSA_STATUS_SUCCESS) {
        spare_lanes_.push_back(&queue->lanes());
        return false;
    }
    runtime()[hsa::amd::profiling_set_profiler_enabled](handle, 1);
    by_handle_.replace(reinterpret_cast<uintptr_t>(handle), queue.get());
    const keel_hsa_queue& description = queues_.emplace_back(std::move(queue))->description();
    shared_.sleeper->wake();
    lock.unlock();
    shared_.clients.tell(&keel_hsa_client::on_queue, &description);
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
        shared_.slow.run([&] { forget(*queue); });
    else
        by_handle_.add(key, queue);
    return status;
}

void Session::forget(Queue& queue) {
    const Lock lock(mutex_);
    while (queue.sweep_quiet() + queue.sweep_prompt() != 0) continue;
    queue.give_up();
    queue.lanes().quiet.clear();
    queue.lanes().prompt.clear();
    spare_lanes_.push_back(&queue.lanes());
    std::erase_if(queues_, [&](const auto& other) { return other.get() == &queue; });
    shared_.sleeper->wake();
}

Session::Swept Session::sweep() {
    Swept swept;
    for (const auto& queue : queues_) {
        swept.quiet += queue->sweep_quiet();
        swept.prompt += queue->sweep_prompt();
    }
    return swept;
}

size_t Session::sweep_from_outside() {
    const Swept swept = sweep();
    if (swept.prompt != 0) shared_.sleeper->wake();  // it watches signals that are now rearmed
    return swept.quiet + swept.prompt;
}

// The lock is taken once for a wait, however many kernels it covers. If the session's thread has
// it, that thread is recording those very kernels.
void Session::sweep_for_program() {
    if (InsideService::now() || shared_.is_finished) return;
    const InsideService inside;
    const int program_errno = errno;
    for (const Lock lock(mutex_); const auto& queue : queues_)
        while (queue->sweep_quiet() >= Queue::sweep_batch) continue;
    errno = program_errno;
}

void Session::complete_packets() {
    constexpr uint32_t busy_period_ms = 2;
    constexpr uint32_t idle_period_ms = 20;
    shared_.own_tid = static_cast<uint32_t>(syscall(SYS_gettid));
    shared_.own_tid.notify_one();
    Sleeper& sleeper = *shared_.sleeper;
    std::vector<hsa_signal_t> signals;
    while (true) {
        sleeper.prepare();
        if (shared_.is_shut_down) return;
        Lock lock(mutex_);
        const Swept swept = sweep();
        signals.clear();
        for (const auto& queue : queues_) queue->lanes().prompt.list_next_signals(signals);
        lock.unlock();
        if (swept.quiet >= Queue::sweep_batch) continue;
        // No spinning first: the thread that was just signalled may need this very core.
        sleeper.sleep(signals, swept.quiet != 0 ? busy_period_ms : idle_period_ms);
    }
}

void Session::flush() {
    const Lock lock(mutex_);
    while (sweep_from_outside() >= Queue::sweep_batch) continue;
}

void Session::finish() {
    using Clock = std::chrono::steady_clock;
    if (shared_.is_finished.exchange(true)) return;
    const auto begin = Clock::now();
    auto last_progress = begin;
    Lock lock(mutex_);
    while (true) {
        while (sweep_from_outside() != 0) last_progress = Clock::now();
        const auto now = Clock::now();
        if (now - last_progress > 250ms || now - begin > 1s ||
            std::ranges::none_of(queues_, &Queue::owes_clients))
            break;
        // The lock is kept, so that all progress is seen here.
        std::this_thread::sleep_for(200us);
    }
    for (const auto& queue : queues_) queue->give_up();
}

void Session::shut_down() {
    finish();
    shared_.is_shut_down = true;
    stop_catching_up();
    if (!shared_.sleeper) return;
    shared_.sleeper->wake();
    if (thread_.joinable()) thread_.join();
    const Lock lock(mutex_);
    // The runtime keeps pointers to the queues that the program has not destroyed.
    for (auto& queue : queues_) static_cast<void>(queue.release());
    queues_.clear();
    for (Lanes& lanes : lanes_) {
        lanes.quiet.destroy_signals();
        lanes.prompt.destroy_signals();
    }
    shared_.sleeper.reset();
    runtime().core().hsa_signal_destroy_fn(alarm_);
}

}  // namespace keel::hsa_queues
