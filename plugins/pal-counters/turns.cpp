#include "turns.hpp"

#include <utility>

namespace keel::pal {

hsa_signal_t Turns::new_signal() {
    hsa_signal_t signal{};
    check(hsa::core(api_).hsa_signal_create_fn(1, 0, nullptr, &signal), "hsa_signal_create");
    return signals_.emplace_back(signal);
}

Turns::Lane& Turns::add_lane() {
    const std::lock_guard lock(mutex_);
    Lane& lane = lanes_.emplace_back();
    lane.turns = this;
    waiting_.reserve(lanes_.size());  // so that the handler cannot throw
    for (const bool alone : {false, true}) {
        Request& request = lane.requests[alone];
        request = {&lane, alone, new_signal()};
        const auto handler = [](hsa_signal_value_t, void* user) {
            const auto& self = *static_cast<const Request*>(user);
            self.lane->turns->on_ready(self);
            return true;
        };
        check(hsa::amd::signal_async_handler.get(api_)(request.ready, HSA_SIGNAL_CONDITION_LT, 1,
                                                       handler, &request),
              "hsa_amd_signal_async_handler");
    }
    lane.go = new_signal();
    return lane;
}

std::array<Packet, 2> Turns::packets(const Lane& lane, bool alone) {
    const uint16_t header = ordered_header(HSA_PACKET_TYPE_BARRIER_AND);
    return {Packet{.barrier = {.header = header, .completion_signal = lane.requests[alone].ready}},
            Packet{.barrier = {
                       .header = header, .dep_signal = {lane.go}, .completion_signal = lane.go}}};
}

void Turns::on_ready(const Request& request) {
    auto* store = hsa::core(api_).hsa_signal_store_screlease_fn;
    const std::lock_guard lock(mutex_);
    store(request.ready, 1);
    if (request.lane->abandoned) return store(request.lane->go, 0);
    waiting_.push_back(&request);
    grant();
}

void Turns::grant() {
    while (!waiting_.empty()) {
        const Request& next = *waiting_.front();
        if (held_ != 0 && (held_alone_ || next.alone)) return;
        waiting_.erase(waiting_.begin());
        ++held_;
        ++next.lane->held;
        held_alone_ = next.alone;
        hsa::core(api_).hsa_signal_store_screlease_fn(next.lane->go, 0);
    }
}

void Turns::release(Lane& lane) {
    const std::lock_guard lock(mutex_);
    if (lane.held == 0) return;
    --lane.held;
    --held_;
    grant();
}

void Turns::abandon(Lane& lane) {
    const std::lock_guard lock(mutex_);
    lane.abandoned = true;
    held_ -= std::exchange(lane.held, 0);
    if (std::erase_if(waiting_, [&](const Request* request) { return request->lane == &lane; }) !=
        0)
        hsa::core(api_).hsa_signal_store_screlease_fn(lane.go, 0);
    grant();
}

void Turns::destroy_signals() {
    const std::lock_guard lock(mutex_);
    for (const hsa_signal_t signal : std::exchange(signals_, {}))
        hsa::core(api_).hsa_signal_destroy_fn(signal);
}

}  // namespace keel::pal
