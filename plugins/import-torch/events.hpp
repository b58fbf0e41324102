// The events of an imported profile. Their fields have the names of cuda-tracer's.
#pragma once

#include <importing/writer.hpp>

namespace keel::torch {

using namespace importing;

/// The indices in `schemas`, and then the events that are not written.
enum Category : uint8_t {
    python,
    annotation,
    free_annotation,
    backward_wait,
    operation,
    call,
    kernel,
    copy,
    fill,
    sync,
    event_record,
    other
};

inline constexpr Field operator_name = string("operator");
inline constexpr Field caller = string("caller");

inline constexpr keel_field wait_fields[] = {u64("for_thread")};
inline constexpr keel_field kernel_fields[] = {
    string("kernel").label(), agent_track,   stream_track,
    KEEL_LAUNCH_SIZE_FIELDS,  operator_name, caller};
inline constexpr keel_field copy_fields[] = {enumeration("direction", directions).label(),
                                             agent_track,
                                             stream_track,
                                             byte_count,
                                             agent("src_agent").optional(),
                                             agent("dst_agent").optional(),
                                             address("src").optional(),
                                             address("dst").optional(),
                                             enumeration("src_memory", memories),
                                             enumeration("dst_memory", memories),
                                             operator_name,
                                             caller};
inline constexpr keel_field memset_fields[] = {agent_track, stream_track, byte_count, operator_name,
                                               caller};

inline constexpr Schema schemas[] = {
    span("python", name_fields, "A call in Python").means(KEEL_MEANING_RANGE),
    span("annotation", name_fields, "A record_function, or a step of the profiler")
        .means(KEEL_MEANING_RANGE),
    async_span("annotation", name_fields, "A record_function that crosses another")
        .means(KEEL_MEANING_RANGE),
    span("backward", wait_fields, "The main thread waits while another runs the backward pass")
        .named("backward pass")
        .means(KEEL_MEANING_THREAD_WAIT),
    span("operator", name_fields, "One of PyTorch's operators").means(KEEL_MEANING_RANGE),
    span("api", call_fields, "A call to CUDA or HIP").means(KEEL_MEANING_CALL),
    async_span("kernel", kernel_fields, "A kernel").means(KEEL_MEANING_KERNEL),
    async_span("copy", copy_fields, "A copy").means(KEEL_MEANING_COPY),
    async_span("memset", memset_fields, "The GPU fills memory with one value")
        .means(KEEL_MEANING_FILL)};

}  // namespace keel::torch
