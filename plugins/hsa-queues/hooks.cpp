#include "hooks.hpp"

#include <map>
#include <support/earlier_tool.hpp>

#include "queue_request.hpp"

namespace keel::hsa_queues {
namespace {

constexpr hsa::AmdSlot<hsa_status_t(hsa_agent_t, uint32_t, uint32_t, ErrorCallback, void*, uint64_t,
                                    hsa_queue_t**)>
    counted_queue_acquire{76};
constexpr hsa::AmdSlot<hsa_status_t(hsa_agent_t, QueueRequest*, uint32_t)> amd_queue_create{86};

Session* session;
/// The path of an earlier tool that wraps hsa_queue_destroy too, or null. Such a tool keeps track
/// of its queues. It would not know one that we made instead, and may never free the one it made.
const char* queue_tracking_tool;
/// The core table as `hook_reservations` found it.
CoreApiTable next;

/// The runtime has one cooperative queue on each GPU, which all callers share, and destroying an
/// intercept queue would delete it under them. So its intercept queue is shared too, and is never
/// destroyed.
struct CooperativeQueues {
    std::mutex mutex;
    std::map<uint64_t, hsa_queue_t*> by_agent;
}* cooperative;

const Runtime& runtime() { return session->runtime(); }

const keel_hsa_agent* gpu_of(hsa_agent_t handle) {
    const keel_hsa_agent* agent = runtime().agent(handle.handle);
    return agent != nullptr && agent->is_gpu != 0 && session->is_ours() ? agent : nullptr;
}

/// False only if the queue is not an intercept queue.
bool attach(hsa_queue_t* queue, const keel_hsa_agent& gpu) {
    bool is_intercept_queue = true;
    if (const char* failure =
            session->slow().failure_of([&] { is_intercept_queue = session->attach(queue, gpu); }))
        session->host().lost(KEEL_LOST_UNKNOWN, failure);
    return is_intercept_queue;
}

void stand_aside() {
    session->slow().run([] {
        session->host().lost(
            KEEL_LOST_UNKNOWN,
            (std::string("Keel stands aside from the queues of ") + queue_tracking_tool +
             ", which was loaded first, and records none of their kernels; to have "
             "both, put libkeel.so first in HSA_TOOLS_LIB")
                .c_str());
    });
}

hsa_status_t intercept_create(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                              ErrorCallback callback, void* data, uint32_t private_bytes,
                              uint32_t group_bytes, hsa_queue_t** queue) {
    const hsa_status_t status = runtime()[hsa::amd::queue_intercept_create](
        agent, size, type, callback, data, private_bytes, group_bytes, queue);
    if (const keel_hsa_agent* gpu = gpu_of(agent); gpu != nullptr && status == HSA_STATUS_SUCCESS)
        attach(*queue, *gpu);
    return status;
}

hsa_status_t create_followed(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                             ErrorCallback callback, void* data, uint32_t private_bytes,
                             uint32_t group_bytes, hsa_queue_t** queue) {
    // The runtime rounds these sizes up for a plain queue, but refuses them here.
    constexpr uint32_t min_intercept_queue_size = 4;
    if (size == 1 || size == 2) size = min_intercept_queue_size;
    const auto create = [&](hsa_queue_t** out) {
        return intercept_create(agent, size, type, callback, data, private_bytes, group_bytes, out);
    };
    if (type != HSA_QUEUE_TYPE_COOPERATIVE || queue == nullptr) return create(queue);
    const std::lock_guard lock(cooperative->mutex);
    hsa_queue_t*& shared = cooperative->by_agent[agent.handle];
    const hsa_status_t status = shared != nullptr ? HSA_STATUS_SUCCESS : create(&shared);
    *queue = shared;
    return status;
}

hsa_status_t queue_create(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                          ErrorCallback callback, void* data, uint32_t private_bytes,
                          uint32_t group_bytes, hsa_queue_t** queue) {
    const keel_hsa_agent* gpu = gpu_of(agent);
    if (gpu == nullptr || runtime().earlier_tool() != nullptr) {
        const hsa_status_t status = runtime().core().hsa_queue_create_fn(
            agent, size, type, callback, data, private_bytes, group_bytes, queue);
        if (gpu == nullptr || status != HSA_STATUS_SUCCESS || session->follows(*queue) ||
            attach(*queue, *gpu))
            return status;
        if (queue_tracking_tool != nullptr) {
            stand_aside();
            return status;
        }
        runtime().core().hsa_queue_destroy_fn(*queue);
    }
    return create_followed(agent, size, type, callback, data, private_bytes, group_bytes, queue);
}

/// Replaces the queue that the runtime made for `request` with an intercept queue of the same kind.
void replace_queue(hsa_agent_t agent, const keel_hsa_agent& gpu, QueueRequest& request) {
    if (session->follows(request.queue) || attach(request.queue, gpu)) return;
    if (queue_tracking_tool != nullptr) return stand_aside();
    hsa_queue_t* queue = nullptr;
    if (create_followed(agent, request.queue->size, request.type, request.callback,
                        request.callback_data, request.private_segment_size, UINT32_MAX,
                        &queue) != HSA_STATUS_SUCCESS)
        return session->host().lost(KEEL_LOST_UNKNOWN, "a queue could not be intercepted");
    runtime()[hsa::amd::queue_set_priority](queue, request.priority);
    if (request.cu_mask_bits != 0)
        runtime()[hsa::amd::queue_cu_set_mask](queue, request.cu_mask_bits, request.cu_mask);
    runtime().core().hsa_queue_destroy_fn(std::exchange(request.queue, queue));
}

// The requests are passed on one at a time, so that the runtime validates each, and each status
// belongs to one queue.
hsa_status_t create_queues(hsa_agent_t agent, QueueRequest* requests, uint32_t count) {
    const auto create = runtime()[amd_queue_create];
    const keel_hsa_agent* gpu = gpu_of(agent);
    if (gpu == nullptr || requests == nullptr || count == 0) return create(agent, requests, count);
    if (requests->version != 1) {
        session->host().lost(KEEL_LOST_UNKNOWN,
                             "hsa_amd_queue_create was called in a form newer than Keel");
        return create(agent, requests, count);
    }
    hsa_status_t first_error = HSA_STATUS_SUCCESS;
    for (QueueRequest& request : std::span(requests, count)) {
        const hsa_status_t status = create(agent, &request, 1);
        if (first_error == HSA_STATUS_SUCCESS) first_error = status;
        if (status == HSA_STATUS_SUCCESS && request.engine_type == 0)
            replace_queue(agent, *gpu, request);
    }
    return first_error;
}

hsa_status_t acquire_counted(hsa_agent_t agent, uint32_t type, uint32_t priority,
                             ErrorCallback callback, void* data, uint64_t flags,
                             hsa_queue_t** queue) {
    session->host().lost(KEEL_LOST_UNKNOWN,
                         "the runtime lets no tool see the kernels of a queue from "
                         "hsa_amd_counted_queue_acquire");
    return runtime()[counted_queue_acquire](agent, type, priority, callback, data, flags, queue);
}

hsa_status_t queue_destroy(hsa_queue_t* queue) {
    if (!session->is_ours()) return runtime().core().hsa_queue_destroy_fn(queue);
    for (const std::lock_guard lock(cooperative->mutex); const auto& entry : cooperative->by_agent)
        if (queue != nullptr && entry.second == queue) return HSA_STATUS_SUCCESS;
    return session->destroy(queue);
}

/// The program may turn timestamps on, but not off.
hsa_status_t set_profiler_enabled(hsa_queue_t* queue, int enable) {
    const bool is_needed = session->is_ours() && session->follows(queue);
    return runtime()[hsa::amd::profiling_set_profiler_enabled](queue, is_needed ? 1 : enable);
}

hsa_status_t executable_freeze(hsa_executable_t executable, const char* options) {
    const hsa_status_t status = runtime().core().hsa_executable_freeze_fn(executable, options);
    if (status == HSA_STATUS_SUCCESS && session->is_ours())
        session->slow().run([&] { session->kernels().add(executable); });
    return status;
}

hsa_status_t executable_destroy(hsa_executable_t executable) {
    if (session->is_ours()) session->slow().run([&] { session->kernels().remove(executable); });
    return runtime().core().hsa_executable_destroy_fn(executable);
}

void reserved(const hsa_queue_t* handle, uint64_t first, uint64_t end) {
    if (Queue* queue = session->queue_of(handle)) queue->reserved(first, end);
}

template <auto Function>
uint64_t add_write_index(const hsa_queue_t* queue, uint64_t count) {
    const uint64_t first = (next.*Function)(queue, count);
    reserved(queue, first, first + count);
    return first;
}

template <auto Function>
uint64_t cas_write_index(const hsa_queue_t* queue, uint64_t expected, uint64_t end) {
    const uint64_t first = (next.*Function)(queue, expected, end);
    if (first == expected) reserved(queue, first, end);
    return first;
}

template <auto Function>
void store_write_index(const hsa_queue_t* queue, uint64_t end) {
    reserved(queue, next.hsa_queue_load_write_index_relaxed_fn(queue), end);
    (next.*Function)(queue, end);
}

}  // namespace

void hook_executables(Session& started, void* live_api) {
    session = &started;
    hsa::core(live_api).hsa_executable_freeze_fn = executable_freeze;
    hsa::core(live_api).hsa_executable_destroy_fn = executable_destroy;
}

void hook_queues(Session& started, void* live_api) {
    session = &started;
    cooperative = new CooperativeQueues;
    queue_tracking_tool =
        runtime().earlier_tool() != nullptr
            ? support::tool_with(hsa::core(live_api).hsa_queue_destroy_fn, live_api)
            : nullptr;
    if (runtime().earlier_tool() != nullptr && runtime().is_version_5())
        session->host().note(
            std::string(runtime().earlier_tool()) +
            " was loaded before Keel, and on ROCm 5 Keel cannot check what it does to "
            "kernels. If it moves their signals, their times are wrong; to be sure, "
            "put libkeel.so first in HSA_TOOLS_LIB");
    hsa::core(live_api).hsa_queue_create_fn = queue_create;
    hsa::core(live_api).hsa_queue_destroy_fn = queue_destroy;
    hsa::amd::queue_intercept_create.set(live_api, intercept_create);
    hsa::amd::profiling_set_profiler_enabled.set(live_api, set_profiler_enabled);
    amd_queue_create.set(live_api, create_queues);
    counted_queue_acquire.set(live_api, acquire_counted);
}

void hook_reservations(Session& started, void* live_api) {
    session = &started;
    next = hsa::core(live_api);
#define HOOK(kind, order)                                 \
    hsa::core(live_api).hsa_queue_##kind##_##order##_fn = \
        kind<&CoreApiTable::hsa_queue_##kind##_##order##_fn>
    HOOK(add_write_index, relaxed);
    HOOK(add_write_index, scacquire);
    HOOK(add_write_index, screlease);
    HOOK(add_write_index, scacq_screl);
    HOOK(cas_write_index, relaxed);
    HOOK(cas_write_index, scacquire);
    HOOK(cas_write_index, screlease);
    HOOK(cas_write_index, scacq_screl);
    HOOK(store_write_index, relaxed);
    HOOK(store_write_index, screlease);
#undef HOOK
}

// ROCr 7 crashes as it shuts down if one is still held. Asking for the queue again gives the one
// under our intercept queue, which can then be released twice.
void release_cooperative_queues() {
    if (cooperative == nullptr) return;
    for (const auto& [agent, intercept_queue] : std::exchange(cooperative->by_agent, {})) {
        hsa_queue_t* queue = nullptr;
        if (intercept_queue == nullptr || runtime().earlier_tool() != nullptr ||
            runtime().core().hsa_queue_create_fn({agent}, intercept_queue->size,
                                                 HSA_QUEUE_TYPE_COOPERATIVE, nullptr, nullptr, 0, 0,
                                                 &queue) != HSA_STATUS_SUCCESS)
            continue;
        runtime().core().hsa_queue_destroy_fn(queue);
        runtime().core().hsa_queue_destroy_fn(queue);
    }
}

}  // namespace keel::hsa_queues
