// The events of an imported profile. Their fields have the names of cuda-tracer's.
#pragma once

#include <keel/cpp/schema.hpp>

namespace keel::torch {

inline constexpr uint64_t first_agent = 1000;

inline constexpr keel_field range_fields[] = {string("name").label()};
inline constexpr Schema python_event =
    span("python", range_fields, "A call in Python").means(KEEL_MEANING_RANGE);
inline constexpr Schema annotation_event =
    span("annotation", range_fields, "A record_function, or a step of the profiler")
        .means(KEEL_MEANING_RANGE);
inline constexpr Schema operator_event =
    span("operator", range_fields, "One of PyTorch's operators").means(KEEL_MEANING_RANGE);

inline constexpr keel_field api_fields[] = {string("function").label(),
                                            u64("stream").as(KEEL_ROLE_STREAM).optional(),
                                            u64("event").optional()};
inline constexpr Schema api_event =
    span("api", api_fields, "A call to CUDA or HIP").means(KEEL_MEANING_CALL);

inline constexpr Field agent_track = agent("agent").track();
inline constexpr Field stream_track = u64("stream").as(KEEL_ROLE_STREAM).track();
inline constexpr Field byte_count = u64("bytes").in("bytes").optional();

inline constexpr keel_field kernel_fields[] = {string("kernel").label(),
                                               agent_track,
                                               stream_track,
                                               u64("grid_x").optional(),
                                               u64("grid_y").optional(),
                                               u64("grid_z").optional(),
                                               u64("workgroup_x").optional(),
                                               u64("workgroup_y").optional(),
                                               u64("workgroup_z").optional()};
inline constexpr Schema kernel_event =
    async_span("kernel", kernel_fields, "A kernel").means(KEEL_MEANING_KERNEL);

/// Bit 0 is set if it goes to a device, and bit 1 if it comes from one.
inline constexpr keel_enumerator directions[] = {
    {0, "host_to_host"}, {1, "host_to_device"}, {2, "device_to_host"}, {3, "device_to_device"}, {}};
inline constexpr keel_enumerator memories[] = {
    {0, "unknown"}, {1, "pageable"}, {2, "pinned"}, {3, "device"}, {}};
inline constexpr keel_field copy_fields[] = {enumeration("direction", directions).label(),
                                             agent_track,
                                             stream_track,
                                             byte_count,
                                             agent("src_agent").optional(),
                                             agent("dst_agent").optional(),
                                             enumeration("src_memory", memories),
                                             enumeration("dst_memory", memories)};
inline constexpr Schema copy_event =
    async_span("copy", copy_fields, "A copy").means(KEEL_MEANING_COPY);

inline constexpr keel_field memset_fields[] = {agent_track, stream_track, byte_count};
inline constexpr Schema memset_event =
    async_span("memset", memset_fields, "The GPU fills memory with one value")
        .means(KEEL_MEANING_FILL);

inline constexpr keel_field device_fields[] = {
    agent("agent"), string("label").label(), string("product_name"),
    u64("multiprocessors").optional(), u64("memory_bytes").in("bytes").optional()};
inline constexpr Schema device_event =
    description("device", device_fields, "A GPU").means(KEEL_MEANING_GPU);

}  // namespace keel::torch
