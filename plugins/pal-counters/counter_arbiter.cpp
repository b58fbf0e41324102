#include "counter_arbiter.hpp"

#include <utility>

namespace keel::pal {

hsa_signal_t CounterArbiter::new_signal() {
    hsa_signal_t signal{};
    check(hsa::core(api_).hsa_signal_create_fn(1, 0, nullptr, &signal), "hsa_signal_create");
    return signals_.emplace_back(signal);
}

CounterArbiter::QueueState& CounterArbiter::add_queue() {
    const std::lock_guard lock(mutex_);
    QueueState& queue = queues_.emplace_back();
    queue.arbiter = this;
    waiting_.reserve(queues_.size());  // so that the handler cannot throw
    for (const bool alone : {false, true}) {
        Request& request = queue.requests[alone];
        request = {&queue, alone, new_signal()};
        const auto handler = [](hsa_signal_value_t, void* user) {
            const auto& self = *static_cast<const Request*>(user);
            self.queue->arbiter->on_ready(self);
            return true;
        };
        check(hsa::amd::signal_async_handler.get(api_)(request.ready, HSA_SIGNAL_CONDITION_LT, 1,
                                                       handler, &request),
              "hsa_amd_signal_async_handler");
    }
    queue.go = new_signal();
    return queue;
}

std::array<Packet, 2> CounterArbiter::packets(const QueueState& queue, bool alone) {
    const uint16_t header = ordered_header(HSA_PACKET_TYPE_BARRIER_AND);
    return {Packet{.barrier = {.header = header, .completion_signal = queue.requests[alone].ready}},
            Packet{.barrier = {
                       .header = header, .dep_signal = {queue.go}, .completion_signal = queue.go}}};
}

void CounterArbiter::on_ready(const Request& request) {
    auto* store = hsa::core(api_).hsa_signal_store_screlease_fn;
    const std::lock_guard lock(mutex_);
    store(request.ready, 1);
    if (request.queue->abandoned) return store(request.queue->go, 0);
    waiting_.push_back(&request);
    grant();
}

void CounterArbiter::grant() {
    while (!waiting_.empty()) {
        const Request& next = *waiting_.front();
        if (held_ != 0 && (held_alone_ || next.alone)) return;
        waiting_.erase(waiting_.begin());
        ++held_;
        ++next.queue->held;
        held_alone_ = next.alone;
        hsa::core(api_).hsa_signal_store_screlease_fn(next.queue->go, 0);
    }
}

void CounterArbiter::release(QueueState& queue) {
    const std::lock_guard lock(mutex_);
    if (queue.held == 0) return;
    --queue.held;
    --held_;
    grant();
}

void CounterArbiter::abandon(QueueState& queue) {
    const std::lock_guard lock(mutex_);
    queue.abandoned = true;
    held_ -= std::exchange(queue.held, 0);
    if (std::erase_if(waiting_, [&](const Request* request) { return request->queue == &queue; }) !=
        0)
        hsa::core(api_).hsa_signal_store_screlease_fn(queue.go, 0);
    grant();
}

void CounterArbiter::destroy_signals() {
    const std::lock_guard lock(mutex_);
    for (const hsa_signal_t signal : std::exchange(signals_, {}))
        hsa::core(api_).hsa_signal_destroy_fn(signal);
}

}  // namespace keel::pal
