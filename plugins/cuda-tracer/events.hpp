// The plugin's events.
#pragma once

#include <keel/keel.hpp>

namespace keel::cuda_tracer {

/// Small agent numbers are KFD's nodes.
inline constexpr uint64_t first_agent = 1000;

inline constexpr Field agent_track = agent("agent").track();
inline constexpr Field stream_track = u64("stream").as(KEEL_ROLE_STREAM).track();
inline constexpr Field graph_number = u64("graph").optional();
inline constexpr Field byte_count = u64("bytes").in("bytes");

inline constexpr keel_field api_fields[] = {string("function").label(), u64("result").at_end()};
/// For the calls that are not recorded by default. PyTorch makes ten of those for each launch, and
/// their stacks would cost three times as much as the rest of tracing.
inline constexpr Schema bare_api_event =
    span("api", api_fields, "A call to CUDA's runtime or driver, named for it")
        .means(KEEL_MEANING_CALL);
inline constexpr Schema api_event = bare_api_event.with_stack();
/// For the calls that order the GPU's work. A stream is only looked up once the call has accepted
/// it.
inline constexpr keel_field order_fields[] = {
    string("function").label(), u64("result").at_end(),
    u64("stream").as(KEEL_ROLE_STREAM).optional().at_end(), address("event").optional()};
inline constexpr Schema bare_order_event =
    span("api", order_fields, "A call that records an event, or waits for one or for a stream")
        .means(KEEL_MEANING_CALL);
inline constexpr Schema order_event = bare_order_event.with_stack();

inline constexpr keel_field kernel_fields[] = {
    string("kernel").label(),
    agent_track,
    stream_track,
    graph_number,
    u64("grid_x"),  // in threads, as every exporter takes it, and not in blocks
    u64("grid_y"),
    u64("grid_z"),
    u64("workgroup_x"),
    u64("workgroup_y"),
    u64("workgroup_z"),
    u64("shared_bytes").in("bytes"),
    u64("local_bytes").in("bytes"),
    u64("registers"),
};
inline constexpr Schema kernel_event =
    async_span("kernel", kernel_fields, "A kernel, from its begin to its end on the GPU")
        .means(KEEL_MEANING_KERNEL);

/// Bit 0 is set if it goes to a device, and bit 1 if it comes from one.
inline constexpr keel_enumerator directions[] = {
    {0, "host_to_host"}, {1, "host_to_device"}, {2, "device_to_host"}, {3, "device_to_device"}, {}};
/// CUpti_ActivityMemoryKind
inline constexpr keel_enumerator memories[] = {
    {0, "unknown"},       {1, "pageable"},       {2, "pinned"},
    {3, "device"},        {4, "array"},          {5, "managed"},
    {6, "device_static"}, {7, "managed_static"}, {}};
inline constexpr keel_field copy_fields[] = {
    enumeration("direction", directions).label(),
    agent_track,
    stream_track,
    graph_number,
    byte_count,
    agent("src_agent").optional(),
    agent("dst_agent").optional(),
    address("src").optional(),
    address("dst").optional(),
    enumeration("src_memory", memories),
    enumeration("dst_memory", memories),
    u64("copies"),  // more than 1 where the driver ran part of a batch as one operation
};
inline constexpr Schema copy_event =
    async_span("copy", copy_fields, "A copy, as the GPU timed it").means(KEEL_MEANING_COPY);

inline constexpr keel_field memset_fields[] = {agent_track, stream_track, graph_number, byte_count,
                                               u64("value")};
inline constexpr Schema memset_event =
    async_span("memset", memset_fields, "The GPU fills memory with one value")
        .means(KEEL_MEANING_FILL);

inline constexpr keel_field device_fields[] = {
    agent("agent"),
    text("label").label(),
    u64("device"),
    text("product_name"),
    text("compute_capability"),
    u64("multiprocessors"),
    u64("memory_bytes").in("bytes"),
    text("uuid"),
};
inline constexpr Schema device_event =
    description("device", device_fields, "An NVIDIA GPU").means(KEEL_MEANING_GPU);

/// It also tells a reader that the process used CUDA, where no other event reached the trace.
inline constexpr keel_field cupti_fields[] = {u64("version")};
inline constexpr Schema cupti_event =
    description("cupti", cupti_fields, "The CUPTI library that times the GPU's work");

}  // namespace keel::cuda_tracer
