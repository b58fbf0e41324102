#include "session.hpp"

#include <support/threads.hpp>

namespace keel::hsa_queues {

using namespace std::chrono_literals;

Session::Session(Host host, const Clients& clients, const void* live_api)
    : shared_{host, clients, {host, live_api}} {}

void Session::start_threads() {
    if (shared_.wake.handle == 0 &&
        runtime().core().hsa_signal_create_fn(1, 0, nullptr, &shared_.wake) != HSA_STATUS_SUCCESS)
        throw std::runtime_error("the HSA runtime has no signal left");
    if (!waiter_.joinable())
        waiter_ = support::start_thread("keel-hsa-signal", [this] { pass_signals_on(); });
    if (!sweeper_.joinable())
        sweeper_ = support::start_thread("keel-hsa-sweep", [this] { sweep_periodically(); });
}

Lanes& Session::take_lanes() {
    if (spare_lanes_.empty()) return lanes_.emplace_back(shared_);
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
    const Lock lock(mutex_);
    start_threads();
    queues_.reserve(queues_.size() + 1);
    auto queue = std::make_unique<Queue>(shared_, take_lanes(), agent, handle);
    if (runtime()[hsa::amd::queue_intercept_register](handle, Queue::intercept, queue.get()) !=
        HSA_STATUS_SUCCESS) {
        spare_lanes_.push_back(&queue->lanes());
        return false;
    }
    runtime()[hsa::amd::profiling_set_profiler_enabled](handle, 1);
    queues_.push_back(std::move(queue));
    shared_.wake_waiter();
    return true;
}

hsa_status_t Session::destroy(hsa_queue_t* handle) {
    Lock lock(mutex_);
    Queue* queue = find(handle);
    lock.unlock();
    const hsa_status_t status = runtime().core().hsa_queue_destroy_fn(handle);
    if (queue == nullptr || status != HSA_STATUS_SUCCESS) return status;

    lock.lock();
    while (queue->sweep_quiet() + queue->sweep_prompt() != 0) continue;
    queue->give_up();
    queue->lanes().quiet.clear();
    queue->lanes().prompt.clear();
    spare_lanes_.push_back(&queue->lanes());
    std::erase_if(queues_, [&](const auto& other) { return other.get() == queue; });
    shared_.wake_waiter();
    return status;
}

// It takes in the prompt lanes, so that holding the lock for a long backlog delays no signal.
size_t Session::sweep() {
    size_t quiet = 0;
    size_t prompt = 0;
    for (const auto& queue : queues_) {
        quiet += queue->sweep_quiet();
        prompt += queue->sweep_prompt();
    }
    if (prompt != 0) shared_.wake_waiter();  // it is watching signals that have been rearmed
    return quiet + prompt;
}

void Session::pass_signals_on() {
    std::vector<hsa_signal_t> signals;
    std::vector<hsa_signal_condition_t> conditions;
    std::vector<hsa_signal_value_t> values;
    const auto wait_any = runtime()[hsa::amd::signal_wait_any];
    while (true) {
        rearm(shared_.wake);
        if (shared_.is_shut_down) return;
        signals.assign(1, shared_.wake);
        for (const Lock lock(mutex_); const auto& queue : queues_) {
            queue->sweep_prompt();
            queue->lanes().prompt.list_next_signals(signals);
        }
        conditions.resize(signals.size(), HSA_SIGNAL_CONDITION_LT);
        values.resize(signals.size(), 1);
        // No timeout, since ROCr 7.0 reads out of bounds when one expires.
        wait_any(signals.size(), signals.data(), conditions.data(), values.data(), UINT64_MAX,
                 HSA_WAIT_STATE_BLOCKED, nullptr);
    }
}

void Session::sweep_periodically() {
    Lock lock(mutex_);
    while (!shared_.is_shut_down) {
        const bool was_busy = sweep() != 0;
        while (sweep() >= Queue::sweep_batch) {
            lock.unlock();
            std::this_thread::yield();
            lock.lock();
        }
        shutting_down_.wait_for(lock, was_busy ? 2ms : 20ms);
    }
}

void Session::flush() {
    const Lock lock(mutex_);
    while (sweep() >= Queue::sweep_batch) continue;
}

void Session::finish() {
    using Clock = std::chrono::steady_clock;
    if (shared_.is_finished.exchange(true)) return;
    const auto begin = Clock::now();
    auto last_progress = begin;
    Lock lock(mutex_);
    while (true) {
        while (sweep() != 0) last_progress = Clock::now();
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
    {
        const Lock lock(mutex_);
        shared_.is_shut_down = true;
    }
    if (shared_.wake.handle == 0) return;
    shared_.wake_waiter();
    shutting_down_.notify_all();
    for (std::thread* thread : {&waiter_, &sweeper_})
        if (thread->joinable()) thread->join();
    const Lock lock(mutex_);
    // The runtime keeps pointers to the queues that the program has not destroyed.
    for (auto& queue : queues_) static_cast<void>(queue.release());
    queues_.clear();
    lanes_.clear();
    runtime().core().hsa_signal_destroy_fn(shared_.wake);
}

}  // namespace keel::hsa_queues
