// An HSA tool that is not Keel: it makes every queue an intercept queue, and changes no packet.
//
// With PASS_THROUGH_ON_REQUEST set it stays out of the way until `swap_with_pass_through` puts it
// in the place of all later tools, so that a benchmark can compare the two in one process.
//
// With PASS_THROUGH_BATCHES set it hands packets on as ROCr 7.1 does: all that are ready in one
// call, as a place in the ring, even where they wrap around its end.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <support/hsa_tables.hpp>
#include <vector>

namespace {

namespace hsa = keel::support::hsa;

decltype(hsa_amd_queue_intercept_create)* intercept_create;
decltype(hsa_amd_queue_intercept_register)* intercept_register;
uint64_t packets_seen;
void** live_slots;
std::vector<void*> other_slots;

void pass(const void* packets, uint64_t count, uint64_t /*index*/, void* /*data*/,
          hsa_amd_queue_intercept_packet_writer write) {
    constexpr uint32_t marker = 0xfe0000;  // the first word of a packet that never reaches the GPU
    for (uint64_t i = 0; i < count; ++i)
        packets_seen += static_cast<const uint32_t*>(packets)[16 * i] != marker;
    write(packets, count);
}

/// For a program with one queue and one thread.
void pass_batch(const void* packets, uint64_t /*count*/, uint64_t index, void* data,
                hsa_amd_queue_intercept_packet_writer write) {
    const auto* queue = static_cast<const hsa_queue_t*>(data);
    const auto* ring = static_cast<const hsa_kernel_dispatch_packet_t*>(queue->base_address);
    if (index < packets_seen) return;
    while (packets_seen < index + queue->size &&
           (ring[packets_seen % queue->size].header & 0xff) != HSA_PACKET_TYPE_INVALID)
        ++packets_seen;
    write(packets, packets_seen - index);
}

hsa_status_t create(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                    void (*callback)(hsa_status_t, hsa_queue_t*, void*), void* data,
                    uint32_t private_bytes, uint32_t group_bytes, hsa_queue_t** queue) {
    const hsa_status_t status =
        intercept_create(agent, size, type, callback, data, private_bytes, group_bytes, queue);
    const auto handler = getenv("PASS_THROUGH_BATCHES") != nullptr ? pass_batch : pass;
    return status != HSA_STATUS_SUCCESS ? status : intercept_register(*queue, handler, *queue);
}

[[gnu::destructor]] void report() { fprintf(stderr, "other tool: %lu packets\n", packets_seen); }

}  // namespace

extern "C" void swap_with_pass_through() {
    std::swap_ranges(other_slots.begin(), other_slots.end(), live_slots);
}

extern "C" bool OnLoad(void* api, uint64_t /*version*/, uint64_t /*failures*/,
                       const char* const* /*failed*/) {
    intercept_create = hsa::amd::queue_intercept_create.get(api);
    intercept_register = hsa::amd::queue_intercept_register.get(api);
    const ApiTableVersion& core = hsa::core(api).version;
    live_slots = hsa::slots_of(core);
    other_slots.assign(live_slots, live_slots + hsa::slot_count(core));
    hsa::core(api).hsa_queue_create_fn = create;
    if (getenv("PASS_THROUGH_ON_REQUEST") != nullptr) swap_with_pass_through();
    return true;
}
