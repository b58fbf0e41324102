// Hooks every form of asynchronous copy, and the calls through which a program times its own.
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <set>
#include <support/earlier_tool.hpp>

#include "batch_copy.hpp"
#include "copy_watcher.hpp"
#include "events.hpp"
#include "owners.hpp"

namespace keel::hsa_tracer {
namespace {

using ProxySignal = CopyWatcher::ProxySignal;
using CopyOnEngine = hsa_status_t(void*, hsa_agent_t, const void*, hsa_agent_t, size_t, uint32_t,
                                  const hsa_signal_t*, hsa_signal_t, uint32_t, bool);
using CopyBatch = hsa_status_t(const BatchOperation*, uint32_t, uint32_t, const hsa_signal_t*);
using PreferredEngines = hsa_status_t(hsa_agent_t, hsa_agent_t, uint32_t*);

constexpr hsa::AmdSlot<decltype(hsa_amd_memory_async_copy)> plain_slot{15};
constexpr hsa::AmdSlot<CopyOnEngine> on_engine_slot{16};
constexpr hsa::AmdSlot<decltype(hsa_amd_memory_async_copy_rect)> rect_slot{40};
constexpr hsa::AmdSlot<PreferredEngines> preferred_engines_slot{72};
constexpr hsa::AmdSlot<CopyBatch> batch_slot{78};

struct {
    decltype(hsa_amd_memory_async_copy)* plain;
    CopyOnEngine* on_engine;
    decltype(hsa_amd_memory_async_copy_rect)* rect;
    CopyBatch* batch;
    decltype(hsa_amd_profiling_async_copy_enable)* enable;
    decltype(hsa_amd_profiling_get_async_copy_time)* time;
} next;

/// Of one run of the runtime.
struct State {
    const pid_t pid = getpid();
    bool has_earlier_tool = false;
    std::once_flag started;
    std::atomic<CopyWatcher*> watcher{nullptr};  ///< from the first copy on
    std::atomic<bool> program_times_copies{false};
    std::atomic<bool> is_finished{false};
    std::set<std::pair<uint64_t, uint64_t>> split_routes;  ///< source and destination agents
};
State* state = nullptr;

struct Copy {
    const keel_hsa_agent* src_agent = nullptr;
    const keel_hsa_agent* dst_agent = nullptr;
    const keel_hsa_agent* engine = nullptr;  ///< the agent that does the work
    Direction direction = Direction::mixed;
    uint64_t src = KEEL_NONE;
    uint64_t dst = KEEL_NONE;
    uint64_t bytes = 0;
    bool split = false;
};

Copy describe(const Transfer& transfer) {
    Copy copy{.src_agent = queues->agent(transfer.src_agent.handle),
              .dst_agent = queues->agent(transfer.dst_agent.handle),
              .src = transfer.src,
              .dst = transfer.dst,
              .bytes = transfer.bytes};
    copy.engine = is_gpu(copy.src_agent) ? copy.src_agent : copy.dst_agent;
    // One GPU on both sides only says who does the work: LLVM's OpenMP runtime names it so in every
    // copy. The runtime makes this same look-up, under its own lock, for such a copy.
    if (copy.src_agent == copy.dst_agent && is_gpu(copy.engine) && Event<copy_event>::enabled()) {
        copy.src_agent = owner_of(copy.src);
        copy.dst_agent = owner_of(copy.dst);
    }
    copy.direction = direction_between(copy.src_agent, copy.dst_agent);
    return copy;
}

/// Adds a transfer that shares the copy's signal, and so its times. What differs becomes unknown.
void merge(Copy& copy, const Copy& other) {
    if (copy.src_agent != other.src_agent) copy.src_agent = nullptr;
    if (copy.dst_agent != other.dst_agent) copy.dst_agent = nullptr;
    if (copy.direction != other.direction) copy.direction = Direction::mixed;
    copy.src = copy.dst = KEEL_NONE;
    copy.bytes += other.bytes;
}

/// Whether ROCm 6 or later may spread a plain copy from `src` to `dst` over several engines, of
/// which it times the first. It tells nobody, so this follows its rule, and says yes when in doubt.
bool splits(const keel_hsa_agent& src, const keel_hsa_agent& dst) {
    const void* api = queues->original_api();
    uint32_t engines = 0;
    if (auto* preferred = preferred_engines_slot.get(api))
        if (preferred({dst.handle}, {src.handle}, &engines) == HSA_STATUS_SUCCESS && engines != 0)
            return false;
    auto* get_info = hsa::amd::agent_memory_pool_get_info.get(api);
    for (const hsa_amd_memory_pool_t pool : pools_of(dst)) {
        uint32_t hops = 0;
        get_info({src.handle}, pool, HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS, &hops);
        if (hops == 0) continue;
        std::vector<hsa_amd_memory_pool_link_info_t> links(hops);
        get_info({src.handle}, pool, HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO, links.data());
        const auto& link = links.front();
        constexpr uint32_t direct_link_weight = 15;
        const bool several = link.min_bandwidth != 0 && link.max_bandwidth / link.min_bandwidth > 1;
        return link.link_type == HSA_AMD_LINK_INFO_TYPE_XGMI &&
               (link.numa_distance != direct_link_weight || several);
    }
    return false;
}

void find_split_routes() {
    if (hsa::table_of(queues->original_api(), hsa::Table::amd)->major_id < 2) return;
    for (const char* name : {"HSA_ENABLE_SDMA", "HSA_ENABLE_SDMA_GANG"})
        if (const char* value = getenv(name); value != nullptr && strcmp(value, "0") == 0) return;
    for (uint32_t i = 0; const auto* src = queues->agent_at(i); ++i)
        for (uint32_t j = 0; const auto* dst = queues->agent_at(j); ++j)
            if (i != j && is_gpu(src) && is_gpu(dst) && splits(*src, *dst))
                state->split_routes.emplace(src->handle, dst->handle);
}

/// Null if the copy is not to be timed, and keeps the program's signal.
ProxySignal* proxy_for(hsa_signal_t program_signal, uint32_t count, uint64_t bytes) {
    const bool keep_times = state->program_times_copies.load(std::memory_order_relaxed);
    if (CopyWatcher* watcher = state->watcher; watcher != nullptr && keep_times)
        watcher->forget_times(program_signal);
    // The runtime never signals an empty copy.
    if (bytes == 0 || !Event<copy_event>::enabled()) return nullptr;
    // The runtime must still refuse an invalid signal. This call makes the same check as a copy.
    hsa_amd_profiling_async_copy_time_t unused;
    if (program_signal.handle == 0 ||
        next.time(program_signal, &unused) == HSA_STATUS_ERROR_INVALID_SIGNAL)
        return nullptr;
    std::call_once(state->started, [] {
        slow.run([] {
            find_split_routes();
            state->watcher = new CopyWatcher(state->has_earlier_tool);
        });
    });
    CopyWatcher* watcher = state->watcher;
    ProxySignal* proxy =
        watcher != nullptr ? watcher->acquire(program_signal, count, keep_times) : nullptr;
    if (proxy == nullptr) host->lost(host, 1, "no signal was to be had for timing a copy");
    return proxy;
}

void record(ProxySignal& proxy, const Copy& copy, uint64_t submit_ns, hsa_status_t status) {
    if (status != HSA_STATUS_SUCCESS) return state->watcher.load()->refused(proxy);
    const auto [stream, device] = current_stream;
    CopyWatcher::submitted(
        proxy,
        Event<copy_event>::emit({.phase = KEEL_PHASE_BEGIN, .begin_ns = submit_ns}, copy.direction,
                                node_of(copy.engine), stream, device, copy.bytes,
                                node_of(copy.src_agent), node_of(copy.dst_agent), copy.src,
                                copy.dst, copy.split),
        submit_ns, is_gpu(copy.engine));
}

/// `submit(signal)` hands the copy to the runtime, and may still amend `copy`.
template <class Submit>
hsa_status_t trace(const Copy& copy, hsa_signal_t program_signal, Submit submit) {
    ProxySignal* proxy = proxy_for(program_signal, 1, copy.bytes);
    if (proxy == nullptr) return submit(program_signal);
    const uint64_t submit_ns = host->now_ns();
    const hsa_status_t status = submit(proxy->signal);
    record(*proxy, copy, submit_ns, status);
    return status;
}

uint64_t address_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

hsa_status_t copy_plain(void* dst, hsa_agent_t dst_agent, const void* src, hsa_agent_t src_agent,
                        size_t size, uint32_t wait_count, const hsa_signal_t* waits,
                        hsa_signal_t program_signal) {
    constexpr size_t least_split_bytes = 4096;
    Copy copy = describe({src_agent, dst_agent, address_of(src), address_of(dst), size});
    return trace(copy, program_signal, [&](hsa_signal_t signal) {
        // The routes are complete once any copy has had a proxy.
        copy.split = signal.handle != program_signal.handle && size >= least_split_bytes &&
                     state->split_routes.contains({src_agent.handle, dst_agent.handle});
        return next.plain(dst, dst_agent, src, src_agent, size, wait_count, waits, signal);
    });
}

hsa_status_t copy_on_engine(void* dst, hsa_agent_t dst_agent, const void* src,
                            hsa_agent_t src_agent, size_t size, uint32_t wait_count,
                            const hsa_signal_t* waits, hsa_signal_t program_signal, uint32_t engine,
                            bool force_sdma) {
    const Copy copy = describe({src_agent, dst_agent, address_of(src), address_of(dst), size});
    return trace(copy, program_signal, [&](hsa_signal_t signal) {
        return next.on_engine(dst, dst_agent, src, src_agent, size, wait_count, waits, signal,
                              engine, force_sdma);
    });
}

uint64_t corner_of(const hsa_pitched_ptr_t& buffer, const hsa_dim3_t& offset) {
    return address_of(buffer.base) + offset.x + offset.y * buffer.pitch + offset.z * buffer.slice;
}

hsa_status_t copy_rect(const hsa_pitched_ptr_t* dst, const hsa_dim3_t* dst_offset,
                       const hsa_pitched_ptr_t* src, const hsa_dim3_t* src_offset,
                       const hsa_dim3_t* range, hsa_agent_t engine,
                       hsa_amd_copy_direction_t direction, uint32_t wait_count,
                       const hsa_signal_t* waits, hsa_signal_t program_signal) {
    Copy copy;
    if (dst != nullptr && dst_offset != nullptr && src != nullptr && src_offset != nullptr &&
        range != nullptr)
        copy = describe({engine, engine, corner_of(*src, *src_offset), corner_of(*dst, *dst_offset),
                         uint64_t{range->x} * range->y * range->z});
    return trace(copy, program_signal, [&](hsa_signal_t signal) {
        return next.rect(dst, dst_offset, src, src_offset, range, engine, direction, wait_count,
                         waits, signal);
    });
}

/// The operations of a batch that share one signal. They share its one pair of times too.
struct Group {
    hsa_signal_t program_signal;
    Copy copy;
    uint32_t count = 0;
    ProxySignal* proxy = nullptr;
};

std::vector<Group> group_by_signal(std::span<const BatchOperation> operations) {
    std::vector<Group> groups;
    for (const BatchOperation& operation : operations) {
        Copy copy = describe(operation.transfer(0));
        if (copy.bytes == 0) continue;
        for (uint32_t i = 1; i < operation.transfer_count(); ++i)
            merge(copy, describe(operation.transfer(i)));
        const auto group =
            std::ranges::find(groups, operation.completion_signal.handle,
                              [](const Group& g) { return g.program_signal.handle; });
        if (group == groups.end()) {
            groups.push_back({operation.completion_signal, copy, 1});
        } else {
            merge(group->copy, copy);
            group->copy.split = true;
            ++group->count;
        }
    }
    return groups;
}

hsa_status_t copy_batch(const BatchOperation* originals, uint32_t count, uint32_t wait_count,
                        const hsa_signal_t* waits) {
    std::vector<BatchOperation> operations;
    std::vector<Group> groups;
    if (originals != nullptr)
        guarded(host, [&] {
            if (!std::all_of(originals, originals + count, std::mem_fn(&BatchOperation::readable)))
                return host->lost(host, count, "a batch of copies was of an unknown form");
            operations.assign(originals, originals + count);
            groups = group_by_signal(operations);
        });
    if (groups.empty()) return next.batch(originals, count, wait_count, waits);

    for (Group& group : groups) {
        group.proxy = proxy_for(group.program_signal, group.count, group.copy.bytes);
        for (uint32_t i = 0; i < count && group.proxy != nullptr; ++i)
            if (originals[i].completion_signal.handle == group.program_signal.handle)
                operations[i].completion_signal = group.proxy->signal;
    }
    const uint64_t submit_ns = host->now_ns();
    const hsa_status_t status = next.batch(operations.data(), count, wait_count, waits);
    for (const Group& group : groups)
        if (group.proxy != nullptr) record(*group.proxy, group.copy, submit_ns, status);
    return status;
}

hsa_status_t enable_times(bool enable) {
    state->program_times_copies = enable;
    return next.enable(true);  // ours must not be switched off
}

hsa_status_t get_times(hsa_signal_t signal, hsa_amd_profiling_async_copy_time_t* times) {
    const CopyWatcher* watcher = state->watcher;
    const auto* kept = watcher != nullptr ? watcher->times_of(signal) : nullptr;
    if (kept == nullptr || times == nullptr) return next.time(signal, times);
    *times = *kept;
    return HSA_STATUS_SUCCESS;
}

/// Null in a forked child, which has the parent's proxies but not its thread.
CopyWatcher* own_watcher() {
    return state != nullptr && state->pid == getpid() ? state->watcher.load() : nullptr;
}

}  // namespace

void hook_copies(void* api) {
    state = new State;
    start_timing_copies(api);
    replace(api, plain_slot, copy_plain, next.plain);
    replace(api, on_engine_slot, copy_on_engine, next.on_engine);
    replace(api, rect_slot, copy_rect, next.rect);
    replace(api, batch_slot, copy_batch, next.batch);
    replace(api, hsa::amd::profiling_async_copy_enable, enable_times, next.enable);
    replace(api, hsa::amd::profiling_get_async_copy_time, get_times, next.time);
    state->has_earlier_tool = support::tool_with(next.plain, api) != nullptr;
}

void finish_copies() {
    const CopyWatcher* watcher = own_watcher();
    if (watcher == nullptr || state->is_finished.exchange(true)) return;
    if (const uint64_t in_flight = watcher->wait_for_copies(); in_flight != 0)
        host->lost(host, in_flight, "a copy had not finished when the program ended");
}

void release_copies() {
    finish_copies();
    if (CopyWatcher* watcher = own_watcher()) watcher->close();
}

}  // namespace keel::hsa_tracer
