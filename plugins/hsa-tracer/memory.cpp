// Records allocations and frees, and keeps each agent's total.
#include <atomic>
#include <support/shared_map.hpp>
#include <unordered_map>

#include "events.hpp"
#include "tracer.hpp"

namespace keel::hsa_tracer {
namespace {

// ROCm 6 added these. A virtual memory handle is a struct of one word.
using CreateHandle = hsa_status_t(hsa_amd_memory_pool_t, size_t, uint32_t, uint64_t, uint64_t*);
using ReleaseHandle = hsa_status_t(uint64_t);
using RetainHandle = hsa_status_t(uint64_t*, void*);
constexpr hsa::AmdSlot<CreateHandle> create_handle_slot{57};
constexpr hsa::AmdSlot<ReleaseHandle> release_handle_slot{58};
constexpr hsa::AmdSlot<RetainHandle> retain_handle_slot{65};

struct {
    decltype(hsa_memory_allocate)* region_allocate;
    decltype(hsa_memory_free)* region_free;
    decltype(hsa_amd_memory_pool_allocate)* pool_allocate;
    decltype(hsa_amd_memory_pool_free)* pool_free;
    CreateHandle* create_handle;
    ReleaseHandle* release_handle;
    RetainHandle* retain_handle;
} next;

struct Allocation {
    const keel_hsa_agent* agent;
    uint64_t bytes;
    keel_id id;
};

struct State {
    // These two get all their keys in hook_memory.
    /// By pool; a region is the same object under the same handle.
    std::unordered_map<uint64_t, const keel_hsa_agent*> owners;
    /// The low `change_bits` count the changes, and the bits above them hold the bytes in use.
    std::unordered_map<const keel_hsa_agent*, std::atomic<uint64_t>> in_use;

    support::SharedMap<Allocation> live[2];  ///< for each Allocator
    support::SharedMap<bool> retained;       ///< a handle, once for each further reference

    support::SharedMap<Allocation>& live_of(Allocator kind) { return live[static_cast<int>(kind)]; }
};
constexpr unsigned change_bits = 16;
State* state = nullptr;

void allocated(Allocator kind, uint64_t pool, uint64_t address, uint64_t bytes) {
    const auto owner = state->owners.find(pool);
    const keel_hsa_agent* agent = owner != state->owners.end() ? owner->second : nullptr;
    const keel_id id = Event<allocate_event>::instant(node_of(agent), address, bytes, kind);
    if (state->live_of(kind).add(address, {agent, bytes, id}))
        count_memory(agent, static_cast<int64_t>(bytes));
    else
        host->lost(host, 1, "there was no memory to keep track of an allocation");
}

/// Takes the entry out before `release()` runs, after which another thread may get the address.
template <class Release>
hsa_status_t trace_free(Allocator kind, uint64_t address, Release release) {
    const std::optional<Allocation> allocation = state->live_of(kind).take(address);
    const hsa_status_t status = release();
    if (!allocation) return status;
    if (status != HSA_STATUS_SUCCESS) {
        state->live_of(kind).add(address, *allocation);
        return status;
    }
    Event<free_event>::instant(node_of(allocation->agent), address, allocation->bytes, kind,
                               allocation->id);
    count_memory(allocation->agent, -static_cast<int64_t>(allocation->bytes));
    return status;
}

hsa_status_t region_allocate(hsa_region_t region, size_t size, void** pointer) {
    const hsa_status_t status = next.region_allocate(region, size, pointer);
    if (status == HSA_STATUS_SUCCESS)
        allocated(Allocator::pool, region.handle, reinterpret_cast<uintptr_t>(*pointer), size);
    return status;
}

hsa_status_t pool_allocate(hsa_amd_memory_pool_t pool, size_t size, uint32_t flags,
                           void** pointer) {
    const hsa_status_t status = next.pool_allocate(pool, size, flags, pointer);
    if (status == HSA_STATUS_SUCCESS)
        allocated(Allocator::pool, pool.handle, reinterpret_cast<uintptr_t>(*pointer), size);
    return status;
}

hsa_status_t region_free(void* pointer) {
    return trace_free(Allocator::pool, reinterpret_cast<uintptr_t>(pointer),
                      [=] { return next.region_free(pointer); });
}

hsa_status_t pool_free(void* pointer) {
    return trace_free(Allocator::pool, reinterpret_cast<uintptr_t>(pointer),
                      [=] { return next.pool_free(pointer); });
}

hsa_status_t create_handle(hsa_amd_memory_pool_t pool, size_t size, uint32_t type, uint64_t flags,
                           uint64_t* handle) {
    const hsa_status_t status = next.create_handle(pool, size, type, flags, handle);
    if (status == HSA_STATUS_SUCCESS)
        allocated(Allocator::virtual_memory, pool.handle, *handle, size);
    return status;
}

hsa_status_t release_handle(uint64_t handle) {
    if (state->retained.take(handle)) return next.release_handle(handle);
    return trace_free(Allocator::virtual_memory, handle,
                      [=] { return next.release_handle(handle); });
}

hsa_status_t retain_handle(uint64_t* handle, void* address) {
    const hsa_status_t status = next.retain_handle(handle, address);
    if (status == HSA_STATUS_SUCCESS) state->retained.add(*handle, true);
    return status;
}

}  // namespace

std::vector<hsa_amd_memory_pool_t> pools_of(const keel_hsa_agent& agent) {
    std::vector<hsa_amd_memory_pool_t> pools;
    const auto add = [](hsa_amd_memory_pool_t pool, void* list) {
        guarded(host, [&] { static_cast<decltype(pools)*>(list)->push_back(pool); });
        return HSA_STATUS_SUCCESS;
    };
    hsa::amd::agent_iterate_memory_pools.get(queues->original_api())({agent.handle}, add, &pools);
    return pools;
}

void count_memory(const keel_hsa_agent* agent, int64_t bytes) {
    if (agent == nullptr || bytes == 0) return;
    // The time is taken while the total is unchanged, so the readings are in the order of the
    // changes.
    constexpr uint64_t change_mask = (uint64_t{1} << change_bits) - 1;
    std::atomic<uint64_t>& word = state->in_use.find(agent)->second;
    uint64_t before = word;
    uint64_t total = 0;
    keel_ticks ticks = 0;
    do {
        total = (before >> change_bits) + static_cast<uint64_t>(bytes);
        ticks = host->ticks();
    } while (
        !word.compare_exchange_weak(before, total << change_bits | ((before + 1) & change_mask)));
    Event<in_use_event>::instant(At{.ticks = ticks}, node_of(agent), total);
}

void hook_memory(void* api) {
    state = new State;
    for (uint32_t i = 0; const keel_hsa_agent* agent = queues->agent_at(i); ++i) {
        state->in_use[agent] = 0;
        for (const hsa_amd_memory_pool_t pool : pools_of(*agent))
            state->owners.emplace(pool.handle, agent);
    }
    replace(hsa::core(api).hsa_memory_allocate_fn, region_allocate, next.region_allocate);
    replace(hsa::core(api).hsa_memory_free_fn, region_free, next.region_free);
    replace(api, hsa::amd::memory_pool_allocate, pool_allocate, next.pool_allocate);
    replace(api, hsa::amd::memory_pool_free, pool_free, next.pool_free);
    replace(api, create_handle_slot, create_handle, next.create_handle);
    replace(api, release_handle_slot, release_handle, next.release_handle);
    replace(api, retain_handle_slot, retain_handle, next.retain_handle);
}

void release_memory() {
    if (state == nullptr) return;
    for (const auto& [agent, word] : state->in_use)
        count_memory(agent, -static_cast<int64_t>(word >> change_bits));
}

}  // namespace keel::hsa_tracer
