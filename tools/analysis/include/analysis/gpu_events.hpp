// Recognising any vendor's kernels and copies.
//
// A kernel is an async span whose kind ends in ".dispatch" or ".kernel", and a copy one whose kind
// ends in ".copy". The device is the agent field that is a track. A copy's other agent fields are
// its source and its destination, in that order, and so are its first two address fields. It has
// "bytes", and "split" if its times may be those of only a part of them.
#pragma once

#include <keel/event.h>

#include <optional>
#include <string_view>

namespace keel::analysis {

/// The indices of a schema's fields, or -1.
struct GpuLayout {
    bool is_copy = false;
    int device = -1;
    int source = -1;
    int destination = -1;
    int source_address = -1;
    int destination_address = -1;
    int bytes = -1;
    int split = -1;
};

/// Nothing unless the schema is that of a kernel or a copy.
inline std::optional<GpuLayout> gpu_layout(const keel_schema& schema) {
    const std::string_view kind = schema.kind;
    GpuLayout layout{.is_copy = kind.ends_with(".copy"),
                     .bytes = keel_schema_find(&schema, "bytes"),
                     .split = keel_schema_find(&schema, "split")};
    // "ompt.dispatch", a loop's chunk on a thread, is no kernel.
    if (schema.shape != KEEL_SHAPE_ASYNC ||
        (!layout.is_copy && !kind.ends_with(".dispatch") && !kind.ends_with(".kernel")))
        return {};
    const auto fill = [](uint32_t index, int& first, int& second) {
        if (int& free = first < 0 ? first : second; free < 0) free = static_cast<int>(index);
    };
    for (uint32_t i = 0; i < schema.field_count; ++i) {
        const keel_field& field = *keel_schema_field(&schema, i);
        if (field.role == KEEL_ROLE_AGENT && (field.flags & KEEL_FIELD_TRACK) != 0)
            fill(i, layout.device, layout.device);
        else if (field.role == KEEL_ROLE_AGENT)
            fill(i, layout.source, layout.destination);
        else if (field.role == KEEL_ROLE_ADDRESS)
            fill(i, layout.source_address, layout.destination_address);
    }
    if (layout.device < 0 && layout.source < 0) return {};
    return layout;
}

/// The value of a numeric field whose index may be -1.
inline std::optional<uint64_t> number(const keel_event& event, int index) {
    if (index < 0 || keel_event_has(&event, static_cast<uint32_t>(index)) == 0) return {};
    return event.values[index].u64;
}

}  // namespace keel::analysis
