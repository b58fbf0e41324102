#include "copy_watcher.hpp"

#include <hsa/amd_hsa_signal.h>
#include <unistd.h>

#include <algorithm>
#include <base/threads.hpp>
#include <bit>
#include <memory>

#include "events.hpp"

namespace keel::hsa_tracer {

CopyWatcher::CopyWatcher(bool has_earlier_tool)
    : core_(hsa::core(queues->original_api())),
      add_handler_(hsa::amd::signal_async_handler.get(queues->original_api())),
      copy_time_(hsa::amd::profiling_get_async_copy_time.get(queues->original_api())),
      has_earlier_tool_(has_earlier_tool) {
    if (!fill(first_))
        throw std::runtime_error("cannot time copies: the HSA runtime is out of signals");
    poller_ = base::start_thread("keel-copies", [this] { poll(); }, base::small_stack_bytes);
}

bool CopyWatcher::fill(Block& block) {
    block.watcher = this;
    return std::ranges::all_of(block.proxies, [&](ProxySignal& proxy) {
        proxy.block = &block;
        return core_.hsa_signal_create_fn(1, 0, nullptr, &proxy.signal) == HSA_STATUS_SUCCESS;
    });
}

CopyWatcher::Block* CopyWatcher::after(Block& block) {
    if (Block* next = block.next) return next;
    slow.run([&] {
        const std::lock_guard lock(growth_mutex_);
        if (block.next != nullptr) return;
        std::unique_ptr<Block> fresh(new (std::nothrow) Block);
        if (fresh && fill(*fresh)) block.next = fresh.release();
    });
    return block.next;
}

CopyWatcher::ProxySignal* CopyWatcher::claim() {
    for (Block* block = &first_; block != nullptr; block = after(*block))
        for (uint32_t in_use = block->in_use; in_use != UINT32_MAX;)
            if (const int free = std::countr_one(in_use);
                block->in_use.compare_exchange_weak(in_use, in_use | 1U << free))
                return &block->proxies[free];
    return nullptr;
}

CopyWatcher::ProxySignal* CopyWatcher::acquire(hsa_signal_t program_signal, uint32_t count,
                                               bool keep_times) {
    ProxySignal* proxy = claim();
    if (proxy == nullptr) return nullptr;
    proxy->program_signal = program_signal;
    proxy->count = count;
    proxy->keep_times = keep_times;
    proxy->order = next_order_++;
    proxy->finished_steps = 0;
    // Otherwise a copy that gets no times would show those of the previous one.
    auto& memory = *reinterpret_cast<amd_signal_t*>(proxy->signal.handle);
    memory.start_ts = memory.end_ts = 0;
    core_.hsa_signal_silent_store_relaxed_fn(proxy->signal, count);
    proxy->watched = true;
    if (!proxy->has_handler.exchange(true))
        add_handler_(proxy->signal, HSA_SIGNAL_CONDITION_LT, 1, on_signal, proxy);
    return proxy;
}

void CopyWatcher::submitted(ProxySignal& proxy, keel_id id, uint64_t submit_ns, bool is_on_gpu) {
    proxy.id = id;
    proxy.submit_ns = submit_ns;
    proxy.is_on_gpu = is_on_gpu;
    finish_step(proxy);
}

void CopyWatcher::refused(ProxySignal& proxy) const {
    proxy.watched = false;
    core_.hsa_signal_silent_store_relaxed_fn(proxy.signal, 1);
    release(proxy);
}

void CopyWatcher::release(ProxySignal& proxy) {
    proxy.block->in_use &= ~(1U << (&proxy - proxy.block->proxies));
}

keel_occurrence CopyWatcher::end_of(const ProxySignal& proxy) {
    const auto between = [&](uint64_t begin_ns, uint64_t end_ns) {
        return keel_occurrence{
            sizeof(keel_occurrence), KEEL_PHASE_END, proxy.id, 0, begin_ns, end_ns};
    };
    // ROCm 5 does not time a copy between CPUs, which then lasts from its submission until now.
    if (!proxy.is_on_gpu && proxy.times.end == 0) return between(0, 0);
    support::GpuTimes times{queues->boottime_ns(proxy.times.start),
                            queues->boottime_ns(proxy.times.end)};
    const support::GpuTimes bounds{proxy.submit_ns, host->now_ns()};
    // If a tool took our signal off the copy, the runtime still has the times of its last use.
    if (has_earlier_tool_ && std::max(times.begin_ns, times.end_ns) < proxy.submit_ns) {
        if (!told_of_tool_.exchange(true))
            host->note(host,
                       "Keel stands aside and times no copy while a tool that was loaded first "
                       "records; to have both, put libkeel.so first in HSA_TOOLS_LIB");
        return between(proxy.submit_ns, KEEL_NONE);
    }
    if (proxy.times.end == 0 || !repairs_.admit(times, bounds))
        return between(proxy.submit_ns, KEEL_NONE);
    repairs_.place(times, bounds);
    return between(times.begin_ns, times.end_ns);
}

void CopyWatcher::finish_step(ProxySignal& proxy) {
    if (proxy.finished_steps++ == 0) return;
    if (proxy.id != 0) {
        const keel_occurrence end = proxy.block->watcher->end_of(proxy);
        keel_emit(Event<copy_event>::handle, &end, nullptr);
    }
    release(proxy);
}

void CopyWatcher::complete(ProxySignal& proxy) {
    const hsa_signal_t program_signal = proxy.program_signal;
    const uint32_t count = proxy.count;
    const hsa_signal_value_t value = core_.hsa_signal_load_relaxed_fn(proxy.signal);
    if (copy_time_(proxy.signal, &proxy.times) != HSA_STATUS_SUCCESS) proxy.times = {};
    if (proxy.keep_times && proxy.times.end != 0)
        times_.replace(program_signal.handle, proxy.times);
    // The first block's handlers stay registered, and must not fire again. Any other handler ends
    // only by firing, so its signal is left as it is.
    if (proxy.block == &first_) core_.hsa_signal_silent_store_relaxed_fn(proxy.signal, 1);
    // The END goes first: a program that has seen its signal may die at once.
    finish_step(proxy);
    if (value < 0)  // how the runtime reports a failed copy
        core_.hsa_signal_store_screlease_fn(program_signal, value);
    else
        core_.hsa_signal_subtract_screlease_fn(program_signal, count);
}

void CopyWatcher::complete_all() {
    const std::lock_guard lock(completion_mutex_);
    if (closed_) return;
    // An engine completes its copies in order, and the program may rely on that. So scan until
    // nothing new turns up: then no copy is missing that completed before one of those found.
    size_t held = 0;
    do {
        held = fired_.size();
        for (Block* block = &first_; block != nullptr; block = block->next)
            for (uint32_t in_use = block->in_use; in_use != 0; in_use &= in_use - 1) {
                ProxySignal& proxy = block->proxies[std::countr_zero(in_use)];
                if (!proxy.watched || core_.hsa_signal_load_scacquire_fn(proxy.signal) > 0)
                    continue;
                fired_.push_back(&proxy);
                proxy.watched = false;
            }
    } while (fired_.size() != held);
    std::ranges::sort(fired_, {}, &ProxySignal::order);
    for (ProxySignal* proxy : fired_) complete(*proxy);
    fired_.clear();
}

bool CopyWatcher::on_signal(hsa_signal_value_t /*value*/, void* data) {
    ProxySignal& proxy = *static_cast<ProxySignal*>(data);
    CopyWatcher& watcher = *proxy.block->watcher;
    // Every handler slows the runtime's thread, so only the first block keeps its own.
    const bool stays = proxy.block == &watcher.first_ && !watcher.closed_;
    if (!stays) proxy.has_handler = false;
    if (stays || proxy.watched) guarded(host, [&] { watcher.complete_all(); });
    return stays;
}

uint64_t CopyWatcher::in_flight() const {
    uint64_t count = 0;
    for (const Block* block = &first_; block != nullptr; block = block->next)
        count += std::popcount(block->in_use.load());
    return count;
}

void CopyWatcher::poll() {
    constexpr useconds_t busy_us = 1'000;
    constexpr useconds_t idle_us = 20'000;
    for (uint64_t seen = 0; !closed_;) {
        const bool busy =
            std::exchange(seen, next_order_.load()) != next_order_ || in_flight() != 0;
        usleep(busy ? busy_us : idle_us);
        if (in_flight() != 0) guarded(host, [this] { complete_all(); });
    }
}

uint64_t CopyWatcher::wait_for_copies() const {
    constexpr uint64_t timeout_ns = 1'000'000'000;
    constexpr useconds_t poll_period_us = 200;
    const uint64_t deadline_ns = host->now_ns() + timeout_ns;
    while (in_flight() != 0 && host->now_ns() < deadline_ns) usleep(poll_period_us);
    return in_flight();
}

void CopyWatcher::close() {
    {
        const std::lock_guard lock(completion_mutex_);
        closed_ = true;
    }
    poller_.detach();  // it makes no further call to the runtime
    for (Block* block = &first_; block != nullptr; block = block->next)
        for (const ProxySignal& proxy : block->proxies) {
            if (proxy.has_handler) core_.hsa_signal_store_screlease_fn(proxy.signal, 0);
            core_.hsa_signal_destroy_fn(proxy.signal);
        }
}

}  // namespace keel::hsa_tracer
