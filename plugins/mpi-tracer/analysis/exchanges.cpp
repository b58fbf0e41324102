#include "exchanges.hpp"

#include <algorithm>
#include <utility>

namespace keel::ranks {
namespace {

// The tracer's numbers for communicators are below these.
constexpr uint64_t partitioned_bit = uint64_t{1} << 60;
constexpr uint64_t set_up_group = uint64_t{1} << 61;

/// Whether something that begins at `ns` goes on with the polling, though the thread may have lost
/// its core in between.
bool continues(uint64_t begin_ns, uint64_t end_ns, uint64_t ns) {
    constexpr uint64_t slack_ns = 100'000;
    return end_ns != 0 && ns <= end_ns + (end_ns - begin_ns) + slack_ns;
}

uint32_t kind_of(const Function& function, uint64_t bytes) {
    switch (function.signature != nullptr ? function.signature->role : KEEL_MPI_WAITS) {
        case KEEL_MPI_STARTS_MPI:
        case KEEL_MPI_ENDS_MPI:
            return KEEL_EXCHANGE_SET_UP;
        case KEEL_MPI_SENDS:
        case KEEL_MPI_SENDS_AND_RECEIVES:
            return KEEL_EXCHANGE_SEND;
        case KEEL_MPI_RECEIVES:
        case KEEL_MPI_PROBES:
            return KEEL_EXCHANGE_RECEIVE;
        case KEEL_MPI_FOR_ALL:
            return bytes != 0 ? KEEL_EXCHANGE_ALL
                              : KEEL_EXCHANGE_SOME;  // with no data it may not wait
        case KEEL_MPI_FOR_SOME:
            return KEEL_EXCHANGE_SOME;
        case KEEL_MPI_FOR_ROOT:
            return KEEL_EXCHANGE_FROM_ROOT;
        default:
            return KEEL_EXCHANGE_UNKNOWN;
    }
}

}  // namespace

Exchanges::Thread& Exchanges::thread_of(uint32_t tid) {
    if (last_thread_.second == nullptr || last_thread_.first != tid)
        last_thread_ = {tid, &threads_[tid]};
    return *last_thread_.second;
}

void Exchanges::add_request(const keel_event& event, const Layout& layout) {
    const auto number = [&](int field) { return number_at(event, field, KEEL_NONE); };
    thread_of(event.tid).details.push_back({number(layout.request), number(layout.comm),
                                            number(layout.peer), number(layout.tag),
                                            number_at(event, layout.bytes)});
}

void Exchanges::add_polling(const keel_event& event, const Function& function) {
    Thread& thread = thread_of(event.tid);
    Wait& polling = thread.polling;
    if (!continues(polling.begin_ns, polling.end_ns, event.begin_ns)) {
        end_polling(thread);
        polling = {event.begin_ns, 0, event.tid, 0, function.name.c_str()};
    }
    polling.end_ns = event.end_ns;
    if (event.stack != 0) polling.stack = event.stack;
}

void Exchanges::end_polling(Thread& thread) {
    if (thread.polling.end_ns == 0) return;
    const Wait polling = std::exchange(thread.polling, {});
    pass_on({.posted_ns = polling.begin_ns, .posting_tid = polling.tid}, polling);
}

Exchanges::Wait Exchanges::wait_of(Thread& thread, const keel_event& call,
                                   const Function& function) {
    Wait wait{call.begin_ns, call.end_ns, call.tid, call.stack, function.name.c_str()};
    if (function.is_poll &&
        continues(thread.polling.begin_ns, thread.polling.end_ns, call.begin_ns))
        wait.begin_ns = std::exchange(thread.polling, {}).begin_ns;
    end_polling(thread);
    return wait;
}

Exchanges::Request Exchanges::request_of(const keel_event& event, const Layout& layout,
                                         const Function& function) {
    const auto number = [&](int field) { return number_at(event, field, KEEL_NONE); };
    Request request{
        .side = {.kind = kind_of(function, number(layout.bytes)),
                 .group = number(layout.comm) | (function.is_partitioned ? partitioned_bit : 0),
                 .tag = number(layout.tag),
                 .peer = number(layout.peer),
                 .members = number_at(event, layout.comm_size),
                 .bytes = number_at(event, layout.bytes),
                 .posted_ns = event.begin_ns,
                 .posting_tid = event.tid,
                 .posting_stack = event.stack},
        .is_local = function.has_role(KEEL_MPI_TRANSFERS)};
    keel_exchange& side = request.side;
    if (side.kind == KEEL_EXCHANGE_SET_UP) {
        side.group = set_up_group;
        side.tag = function.signature->role;
    } else if (side.kind > KEEL_EXCHANGE_RECEIVE) {
        side.tag = number(layout.sequence);
    }
    if (function.has_role(KEEL_MPI_SENDS_AND_RECEIVES)) {
        keel_exchange& receive = request.other_side.emplace(side);
        receive.kind = KEEL_EXCHANGE_RECEIVE;
        receive.peer = number(layout.source);
        receive.tag = number(layout.source_tag);
        receive.bytes = 0;
    }
    return request;
}

void Exchanges::add_call(const keel_event& event, const Layout& layout, const Function& function,
                         uint64_t now_ns) {
    Thread& thread = thread_of(event.tid);
    Wait wait = wait_of(thread, event, function);
    Request request = request_of(event, layout, function);
    keel_exchange& side = request.side;
    if (side.group != KEEL_NONE && side.kind != KEEL_EXCHANGE_SET_UP) {
        uint64_t& entered = collectives_entered[side.group];
        if (side.kind > KEEL_EXCHANGE_RECEIVE) entered = side.tag + 1;
    }
    const Detail* got = thread.details.empty() ? nullptr : thread.details.data();

    if (is_open(event)) {
        if (function.has_role(KEEL_MPI_COMPLETES_REQUESTS))
            stuck_on_requests_.push_back(stuck_.size());
        stuck_.push_back({event.name,
                          analysis_->trace->stack(analysis_->trace, &event),
                          wait.begin_ns,
                          {request.other_side.value_or(side)}});
        wait.end_ns = now_ns;
        if (side.kind != KEEL_EXCHANGE_SET_UP)
            pass_on({.posted_ns = event.begin_ns, .posting_tid = event.tid}, wait);
    } else if (number_at(event, layout.result) != 0) {
        // It failed, so it exchanged nothing.
    } else if (function.signature != nullptr && function.signature->returns_request()) {
        request.is_persistent = function.signature->is_persistent;
        post(thread, number_at(event, layout.request, KEEL_NONE), request);
    } else if (function.has_role(KEEL_MPI_STARTS_REQUESTS)) {
        start(thread, event);
    } else if (function.has_role(KEEL_MPI_COMPLETES_REQUESTS)) {
        complete(thread, wait);
    } else if (function.has_role(KEEL_MPI_PROBES)) {
        thread.probed = side;
        if (got != nullptr) thread.probed.tag = got->tag;
        thread.probed.wait_begin_ns = wait.begin_ns;
        thread.probed.wait_end_ns = wait.end_ns;
        thread.probed.waiting_name = wait.name;
    } else {
        if (side.kind == KEEL_EXCHANGE_RECEIVE) take_over_probe(thread, side, wait);
        if (request.other_side && got != nullptr) side.bytes -= std::min(side.bytes, got->bytes);
        pass_on(request, got, wait);
    }
    thread.details.clear();
}

void Exchanges::take_over_probe(Thread& thread, keel_exchange& receive, Wait& wait) const {
    const keel_exchange& probe = thread.probed;
    if (probe.wait_end_ns == 0 || probe.group != receive.group || probe.peer != receive.peer)
        return;
    if (probe.wait_end_ns - probe.wait_begin_ns > wait.end_ns - wait.begin_ns)
        wait = {probe.wait_begin_ns, probe.wait_end_ns, wait.tid, probe.posting_stack,
                probe.waiting_name};
    thread.probed = {};
}

void Exchanges::post(Thread& thread, uint64_t handle, Request request) {
    if (Wait probing;
        request.side.kind == KEEL_EXCHANGE_RECEIVE && thread.probed.wait_end_ns != 0) {
        // Its own wait is still to come, so the probe's stays unexplained.
        probing.tid = request.side.posting_tid;
        take_over_probe(thread, request.side, probing);
        pass_on({.posted_ns = probing.begin_ns, .posting_tid = probing.tid}, probing);
    }
    // One that has this handle already was freed, or was complete at once and shares it.
    const auto [entry, is_new] = requests_.try_emplace(handle);
    if (!is_new && entry->second.is_active) pass_on(entry->second, nullptr, {});
    entry->second = request;
    entry->second.is_active = !request.is_persistent;
}

void Exchanges::start(Thread& thread, const keel_event& call) {
    for (const Detail& detail : thread.details) {
        const auto known = requests_.find(detail.request);
        if (known == requests_.end() || !known->second.is_persistent) continue;
        Request& request = known->second;
        if (request.is_active) pass_on(request, nullptr, {});
        request.is_active = true;
        ++request.starts;
        request.side.posted_ns = call.begin_ns;
        request.side.posting_tid = call.tid;
        request.side.posting_stack = call.stack;
    }
}

void Exchanges::complete(Thread& thread, const Wait& wait) {
    bool knows_any = false;
    for (const Detail& detail : thread.details) {
        const auto known = requests_.find(detail.request);
        if (known != requests_.end() && known->second.is_active) {
            pass_on(known->second, &detail, wait);
        } else if (detail.peer != KEEL_NONE) {  // it was posted while nothing was recorded
            pass_on({.kind = KEEL_EXCHANGE_RECEIVE,
                     .group = detail.comm,
                     .tag = detail.tag,
                     .peer = detail.peer,
                     .bytes = detail.bytes,
                     .posted_ns = wait.begin_ns,
                     .posting_tid = wait.tid,
                     .posting_stack = wait.stack},
                    wait);
        } else {
            continue;
        }
        knows_any = true;
    }
    if (!knows_any) pass_on({.posted_ns = wait.begin_ns, .posting_tid = wait.tid}, wait);
}

void Exchanges::pass_on(Request& request, const Detail* got, const Wait& wait) {
    request.is_active = false;
    if (request.is_local) return;
    const auto pass_on_side = [&](keel_exchange side) {
        if (side.kind == KEEL_EXCHANGE_RECEIVE && got != nullptr &&
            (got->comm != KEEL_NONE || !request.other_side)) {
            side.peer = got->peer;
            side.tag = got->tag;
            side.bytes = got->bytes;
        }
        // Each start of a persistent collective is a collective of its own.
        if (!is_message(side) && side.tag != KEEL_NONE) side.tag += request.starts << 40;
        pass_on(side, wait);
    };
    pass_on_side(request.side);
    if (request.other_side) pass_on_side(*request.other_side);
}

void Exchanges::pass_on(keel_exchange side, const Wait& wait) const {
    // A message with no peer was cancelled, or was to or from MPI_PROC_NULL.
    if (is_message(side) && side.peer == KEEL_NONE && side.group != KEEL_NONE) return;
    if (side.group == KEEL_NONE || side.tag == KEEL_NONE) side.kind = KEEL_EXCHANGE_UNKNOWN;
    side.size = sizeof side;
    side.wait_begin_ns = wait.begin_ns;
    side.wait_end_ns = wait.end_ns;
    side.waiting_tid = wait.tid;
    side.waiting_stack = wait.stack;
    side.waiting_name = wait.name;
    analysis_.exchange(side);
}

std::vector<keel_exchange> Exchanges::active_sides() const {
    std::vector<keel_exchange> sides;
    for (const auto& [handle, request] : requests_)
        if (request.is_active && !request.is_local)
            sides.push_back(request.other_side.value_or(request.side));
    std::ranges::sort(sides, {}, &keel_exchange::posted_ns);
    // A send is mostly over by itself, though nothing says so before its wait returns.
    const auto sends = [](const keel_exchange& side) { return side.kind == KEEL_EXCHANGE_SEND; };
    if (!std::ranges::all_of(sides, sends)) std::erase_if(sides, sends);
    return sides;
}

std::vector<Exchanges::Stuck> Exchanges::finish(uint64_t end_ns) {
    constexpr uint64_t unwritten_ns =
        300'000'000;  // the polls since the last event, and a look's delay
    for (auto& [tid, thread] : threads_) {
        if (const Wait& polling = thread.polling;
            polling.end_ns != 0 && polling.end_ns + unwritten_ns >= end_ns) {
            const keel_event event{.process = analysis_->process, .stack = polling.stack};
            stuck_on_requests_.push_back(stuck_.size());
            stuck_.push_back({polling.name, analysis_->trace->stack(analysis_->trace, &event),
                              polling.begin_ns});
        }
        end_polling(thread);
    }
    for (const size_t index : stuck_on_requests_) stuck_[index].awaited = active_sides();
    for (auto& [handle, request] : requests_)
        if (request.is_active) pass_on(request, nullptr, {});
    return std::move(stuck_);
}

}  // namespace keel::ranks
