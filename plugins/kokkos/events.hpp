// The plugin's events.
#pragma once

#include <keel/cpp/event.hpp>

namespace keel::kokkos {

/// Kokkos's DeviceType. Its number for "unknown" has moved, and is OpenACC's since version 3.7.
inline constexpr keel_enumerator execution_spaces[] = {
    {0, "Serial"}, {1, "OpenMP"},  {2, "Cuda"}, {3, "HIP"},     {4, "OpenMPTarget"},
    {5, "HPX"},    {6, "Threads"}, {7, "SYCL"}, {8, "OpenACC"}, {}};
inline constexpr Field execution_space = enumeration("space", execution_spaces);
inline constexpr Field label = text("label").label();

inline constexpr keel_field loop_fields[] = {label.names_work(), execution_space, u64("instance")};
constexpr Schema loop(const char* kind, const char* help) {
    return span(kind, loop_fields, help).means(KEEL_MEANING_RANGE).with_stack();
}
inline constexpr Schema parallel_for = loop("parallel_for", "A loop, or its launch on a GPU");
inline constexpr Schema parallel_reduce =
    loop("parallel_reduce", "A reduction, or its launch on a GPU");
inline constexpr Schema parallel_scan = loop("parallel_scan", "A scan, or its launch on a GPU");

inline constexpr keel_field label_field[] = {label};
inline constexpr Schema region =
    span("region", label_field, "A region, from pushRegion to popRegion").means(KEEL_MEANING_RANGE);
inline constexpr Schema section =
    async_span("section", label_field, "A ProfilingSection, from a start to its stop")
        .means(KEEL_MEANING_RANGE);
inline constexpr Schema mark =
    instant("mark", label_field, "A call of markEvent").means(KEEL_MEANING_MARK);

inline constexpr keel_field fence_fields[] = {label, execution_space, u64("instance")};
inline constexpr Schema fence =
    span("fence", fence_fields, "A wait for an execution space").means(KEEL_MEANING_PLAIN);

inline constexpr keel_field deep_copy_fields[] = {
    text("dst_label").label(), text("dst_space"), address("dst"),          text("src_label"),
    text("src_space"),         address("src"),    u64("bytes").in("bytes")};
inline constexpr Schema deep_copy =
    span("deep_copy", deep_copy_fields, "A deep copy, named for the view that it fills")
        .means(KEEL_MEANING_PLAIN)
        .with_stack();

inline constexpr keel_field memory_fields[] = {label, text("space"), address("address"),
                                               u64("bytes").in("bytes")};
inline constexpr Schema allocate =
    instant("allocate", memory_fields, "Memory is allocated, as for a view")
        .means(KEEL_MEANING_PLAIN);
inline constexpr Schema deallocate =
    instant("deallocate", memory_fields, "Allocated memory is freed").means(KEEL_MEANING_PLAIN);

inline constexpr auto& all_events = events<parallel_for, parallel_reduce, parallel_scan, region,
                                           section, mark, fence, deep_copy, allocate, deallocate>;

}  // namespace keel::kokkos
