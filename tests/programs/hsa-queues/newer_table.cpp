// An HSA tool that makes the real runtime's API table look like that of a later release, to the
// tools that come after it. With NEWER_MAJOR set, the table gets that major version. Otherwise its
// AMD part gets an hsa_amd_queue_create, which the program finds as `newer_queue_create`.
#include <cstdlib>
#include <support/hsa_tables.hpp>

#include "queue_request.hpp"

using keel::hsa_queues::QueueRequest;

namespace {

namespace hsa = keel::support::hsa;

constexpr size_t queue_create_slot = 86;

struct {
    ApiTableVersion version;
    void* slots[queue_create_slot + 1];
} amd;
decltype(hsa_queue_create)* plain_create;

hsa_status_t create(hsa_agent_t agent, QueueRequest* requests, uint32_t count) {
    hsa_status_t first_error = HSA_STATUS_SUCCESS;
    for (QueueRequest* request = requests; request != requests + count; ++request) {
        const hsa_status_t status =
            plain_create(agent, request->ring_bytes / 64, request->type, nullptr, nullptr,
                         request->private_segment_size, UINT32_MAX, &request->queue);
        if (first_error == HSA_STATUS_SUCCESS) first_error = status;
    }
    return first_error;
}

}  // namespace

extern "C" hsa_status_t newer_queue_create(hsa_agent_t agent, QueueRequest* requests,
                                           uint32_t count) {
    return reinterpret_cast<decltype(&create)>(amd.slots[queue_create_slot])(agent, requests,
                                                                             count);
}

extern "C" bool OnLoad(void* api, uint64_t /*version*/, uint64_t /*failures*/,
                       const char* const* /*failed*/) {
    auto& root = *static_cast<ApiTableVersion*>(api);
    if (const char* major = getenv("NEWER_MAJOR")) {
        root.major_id = atoi(major);
        return true;
    }
    plain_create = hsa::core(api).hsa_queue_create_fn;
    amd.version = {.major_id = 2, .minor_id = sizeof amd};
    for (size_t i = 0; i < queue_create_slot; ++i)
        if (void** slot = hsa::find_slot(api, hsa::Table::amd, i)) amd.slots[i] = *slot;
    amd.slots[queue_create_slot] = reinterpret_cast<void*>(create);
    hsa::slots_of(root)[static_cast<size_t>(hsa::Table::amd)] = &amd;
    return true;
}
