// What rocprofv3's records become. They have the kinds and the fields of the events that Keel
// records on AMD GPUs, so that a script or a query reads either.
#pragma once

#include <importing/writer.hpp>

namespace keel::rocprof {

using namespace importing;

/// The indices in `schemas`.
enum Kind : uint8_t {
    range,
    free_range,
    mark,
    pause,
    rccl_call,
    other_call,
    hip_call,
    hsa_call,
    kernel,
    copy,
    reading
};

inline constexpr keel_enumerator hsa_cases[] = {{KEEL_MEANING_CODE_LOAD, "hsa_executable_freeze"},
                                                {}};
inline constexpr keel_field kernel_fields[] = {string("kernel").label(),
                                               agent_track,
                                               u64("queue").as(KEEL_ROLE_QUEUE).track().optional(),
                                               stream_track,
                                               u64("dispatch_id").optional(),
                                               u64("kernel_id").optional(),
                                               KEEL_LAUNCH_SIZE_FIELDS,
                                               u64("scratch_bytes").in("bytes").optional(),
                                               u64("vgpr_count").optional(),
                                               u64("agpr_count").optional(),
                                               u64("sgpr_count").optional()};
inline constexpr keel_field copy_fields[] = {enumeration("direction", directions).label().track(),
                                             agent_track,
                                             stream_track,
                                             byte_count,
                                             agent("src_agent").optional(),
                                             agent("dst_agent").optional()};
inline constexpr keel_field reading_fields[] = {
    string("counter").label(), f64("value").as(KEEL_ROLE_VALUE), agent_track, string("kernel")};

inline constexpr Schema schemas[] = {
    span("marker.range", name_fields).named("range").means(KEEL_MEANING_RANGE),
    async_span("marker.range", name_fields).named("range").means(KEEL_MEANING_RANGE),
    instant("marker.mark", name_fields).named("mark").means(KEEL_MEANING_MARK),
    async_span("paused").on_track("recording").means(KEEL_MEANING_PAUSE_ENDED_BY_PROGRAM),
    span("rccl.api", call_fields).named("api").means(KEEL_MEANING_CALL),
    span("api", call_fields).means(KEEL_MEANING_CALL),
    span("hip.api", call_fields).named("api").means(KEEL_MEANING_CALL),
    span("hsa.api", call_fields).named("api").means(KEEL_MEANING_CALL, hsa_cases),
    async_span("hsa.dispatch", kernel_fields).named("dispatch").means(KEEL_MEANING_KERNEL),
    async_span("hsa.copy", copy_fields).named("copy").means(KEEL_MEANING_COPY),
    counter("pal.counter", reading_fields).named("counter").means(KEEL_MEANING_KERNEL_COUNTER)};

}  // namespace keel::rocprof
