// The argument of hsa_amd_queue_create.
#pragma once

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

namespace keel::hsa_queues {

using ErrorCallback = void (*)(hsa_status_t, hsa_queue_t*, void*);

/// Version 1 of hsa_amd_queue_create_desc_t, which is newer than the headers of ROCm 7.0.
struct QueueRequest {
    uint16_t version;
    uint16_t flags;
    uint8_t engine_type;  ///< 0 for compute, which the rest describes
    uint8_t reserved_header[3];
    uint32_t ring_bytes;
    hsa_amd_queue_priority_t priority;
    ErrorCallback callback;
    void* callback_data;
    hsa_queue_t* queue;
    const uint32_t* cu_mask;
    hsa_queue_type32_t type;
    uint32_t private_segment_size;
    uint32_t cu_mask_bits;
    uint32_t reserved[9];
};
static_assert(sizeof(QueueRequest) == 96);

}  // namespace keel::hsa_queues
