// The plugin's events. Those of the API are made from api_table.hpp, one schema for each function.
#pragma once

#include <algorithm>
#include <keel/keel.hpp>

namespace keel::hsa_tracer {

inline constexpr Field agent_track = agent("agent").track().optional();
inline constexpr Field queue_track = u64("queue").as(KEEL_ROLE_QUEUE).track();
inline constexpr Field stream_track = u64("stream").as(KEEL_ROLE_STREAM).track().optional();
inline constexpr Field device_number = u64("device").optional();
inline constexpr Field byte_count = u64("bytes").in("bytes");

/// Stands for the functions' schemas wherever a plugin's events are listed.
inline constexpr keel_field api_fields[] = {u64("result").at_end()};
inline constexpr keel_enumerator api_cases[] = {{KEEL_MEANING_CODE_LOAD, "hsa_executable_freeze"},
                                                {}};
inline constexpr Schema api_event =
    span("api", api_fields, "A call to the HSA runtime, named for it, with each of its arguments")
        .means(KEEL_MEANING_CALL, api_cases);

inline constexpr keel_field dispatch_fields[] = {
    string("kernel").label(),
    agent_track,
    queue_track,
    stream_track,
    device_number,
    u64("dispatch_id"),
    u64("kernel_id").optional(),
    u64("grid_x"),
    u64("grid_y"),
    u64("grid_z"),
    u64("workgroup_x"),
    u64("workgroup_y"),
    u64("workgroup_z"),
    u64("lds_bytes").in("bytes"),
    u64("scratch_bytes").in("bytes"),
    u64("vgpr_count"),
    u64("agpr_count"),
    u64("sgpr_count"),
};
inline constexpr Schema dispatch_event =
    async_span("dispatch", dispatch_fields, "A kernel, from its begin to its end on the GPU")
        .means(KEEL_MEANING_KERNEL)
        .with_stack();

inline constexpr keel_enumerator barrier_types[] = {
    {1, "barrier_and"}, {2, "barrier_or"}, {3, "barrier_value"}, {}};  // keel_hsa_packet_kind
inline constexpr keel_field barrier_fields[] = {enumeration("type", barrier_types).label(),
                                                agent_track, queue_track, stream_track,
                                                device_number};
inline constexpr Schema barrier_event =
    async_span("barrier", barrier_fields, "A barrier packet, while it holds up its queue");

inline constexpr keel_field code_object_fields[] = {
    u64("code_object_id"),   agent("agent").optional(),     text("uri"),
    address("load_address"), u64("load_bytes").in("bytes"), i64("load_delta"),
};
inline constexpr Schema code_object_event =
    description("code_object", code_object_fields, "GPU code that the program loaded");

inline constexpr keel_field unload_fields[] = {u64("code_object_id")};
inline constexpr Schema unload_event =
    instant("code_object_unload", unload_fields, "GPU code that the program unloaded");

inline constexpr keel_field symbol_fields[] = {
    u64("kernel_id"),
    u64("code_object_id"),
    string("kernel").label(),
    text("symbol"),
    text("function"),
    u64("line").optional(),
    address("address"),
    i64("entry_offset").in("bytes"),
    u64("kernarg_bytes").in("bytes"),
    u64("lds_bytes").in("bytes"),
    u64("scratch_bytes").in("bytes"),
    u64("vgpr_count"),
    u64("agpr_count"),
    u64("sgpr_count"),
};
inline constexpr Schema symbol_event =
    description("kernel_symbol", symbol_fields, "A kernel of a loaded code object");

enum class Direction { host_to_host, host_to_device, device_to_host, device_to_device, mixed };
inline constexpr keel_enumerator directions[] = {{0, "host_to_host"},   {1, "host_to_device"},
                                                 {2, "device_to_host"}, {3, "device_to_device"},
                                                 {4, "mixed"},          {}};
inline constexpr keel_field copy_fields[] = {
    enumeration("direction", directions).label().track(),
    agent_track,
    stream_track,
    device_number,
    byte_count,
    agent("src_agent").optional(),
    agent("dst_agent").optional(),
    address("src").optional(),
    address("dst").optional(),
    boolean("split"),
};
inline constexpr Schema copy_event =
    async_span("copy", copy_fields, "An asynchronous copy; if split, one share's times")
        .means(KEEL_MEANING_COPY)
        .with_stack();

/// To the exports it is a kernel, as it is in rocprofv3's. To the report it is a copy.
inline constexpr auto copy_kernel_fields = [] {
    const keel_field own[] = {
        enumeration("direction", directions), byte_count,     agent("src_agent").optional(),
        agent("dst_agent").optional(),        address("src"), address("dst")};
    std::array<keel_field, std::size(dispatch_fields) + std::size(own)> fields{};
    std::ranges::copy(own, std::ranges::copy(dispatch_fields, fields.begin()).out);
    return fields;
}();
inline constexpr keel_enumerator always_a_copy[] = {{KEEL_MEANING_COPY, "*"}, {}};
inline constexpr Schema copy_kernel_event =
    async_span("dispatch", copy_kernel_fields, "A kernel with which HIP copies memory")
        .means(KEEL_MEANING_KERNEL, always_a_copy)
        .with_stack();

enum class Allocator { pool, virtual_memory };
inline constexpr keel_enumerator allocators[] = {{0, "pool"}, {1, "virtual_memory"}, {}};
inline constexpr keel_field allocate_fields[] = {agent("agent").optional(), address("address"),
                                                 byte_count, enumeration("kind", allocators)};
inline constexpr Schema allocate_event =
    instant("allocate", allocate_fields, "Memory that the program allocated")
        .means(KEEL_MEANING_ALLOCATION)
        .with_stack();

inline constexpr keel_field free_fields[] = {agent("agent").optional(), address("address"),
                                             byte_count, enumeration("kind", allocators),
                                             link("allocation")};
inline constexpr Schema free_event = instant("free", free_fields, "Memory that the program freed")
                                         .means(KEEL_MEANING_ALLOCATION)
                                         .with_stack();

inline constexpr keel_field in_use_fields[] = {agent_track, byte_count.as(KEEL_ROLE_VALUE)};
inline constexpr Schema in_use_event =
    counter("memory_in_use", in_use_fields, "An agent's live allocations and scratch");

enum class ScratchStep { allocate, free, reclaim };
inline constexpr keel_enumerator scratch_steps[] = {
    {0, "scratch_allocate"}, {1, "scratch_free"}, {2, "scratch_reclaim"}, {}};
inline constexpr keel_enumerator scratch_flags[] = {{1, "use_once"}, {2, "alternate"}, {}};
inline constexpr keel_field scratch_fields[] = {
    enumeration("operation", scratch_steps).label(), agent("agent").optional(),
    u64("queue").as(KEEL_ROLE_QUEUE).optional(),     byte_count.at_end(),
    flags("flags", scratch_flags).at_end(),
};
inline constexpr Schema scratch_event =
    span("scratch", scratch_fields, "The runtime changes a queue's scratch memory (ROCm 6.1 on)")
        .means(KEEL_MEANING_SCRATCH);

}  // namespace keel::hsa_tracer
