// Finding kernels, copies and calls, for the formats that have a place of their own for each.
// Meanings, roles and field names decide, so any vendor's tracer can fall into place.
#pragma once

#include <array>
#include <cctype>
#include <exporting/values.hpp>
#include <vector>

namespace keel::exporting {

enum class Activity { other, kernel, copy, call, marker, kernel_counter, allocation, scratch };

inline Activity activity_of(const keel_schema& schema) {
    bool on_device = false;
    for (uint32_t i = 0; i < schema.field_count; ++i)
        on_device |= keel_schema_field(&schema, i)->role == KEEL_ROLE_AGENT;
    switch (schema.meaning) {
        case KEEL_MEANING_KERNEL:
            return on_device ? Activity::kernel : Activity::other;
        case KEEL_MEANING_COPY:
            return on_device ? Activity::copy : Activity::other;
        case KEEL_MEANING_COMMUNICATION:
            return on_device && schema.shape == KEEL_SHAPE_ASYNC ? Activity::kernel
                                                                 : Activity::call;
        case KEEL_MEANING_CALL:
        case KEEL_MEANING_CODE_LOAD:
        case KEEL_MEANING_COMMUNICATION_SET_UP:
        case KEEL_MEANING_GPU_WAIT:
            return Activity::call;
        case KEEL_MEANING_RANGE:
        case KEEL_MEANING_MARK:
            return Activity::marker;
        case KEEL_MEANING_KERNEL_COUNTER:
            return Activity::kernel_counter;
        case KEEL_MEANING_ALLOCATION:
            return Activity::allocation;
        case KEEL_MEANING_SCRATCH:
            return Activity::scratch;
        default:
            return Activity::other;
    }
}

inline bool runs_on_gpu(Activity activity) {
    return activity == Activity::kernel || activity == Activity::copy;
}

/// "hsa" for hsa.api.
inline std::string_view prefix_of(const keel_schema& schema) {
    const std::string_view kind = schema.kind;
    return kind.substr(0, kind.find('.'));
}

namespace gpu {

// clang-format off
enum class Fact : uint8_t {
    agent, queue, stream, reading,  // found by role; the rest by their names
    device, dispatch_id, kernel_id, grid_x, grid_y, grid_z, workgroup_x, workgroup_y, workgroup_z,
    lds_bytes, scratch_bytes, vgpr_count, agpr_count, sgpr_count,
    bytes, direction, src_agent, dst_agent, src, dst, address, flags
};
inline constexpr std::array field_names = {
    "", "", "", "",
    "device", "dispatch_id", "kernel_id", "grid_x", "grid_y", "grid_z", "workgroup_x",
    "workgroup_y", "workgroup_z", "lds_bytes", "scratch_bytes", "vgpr_count", "agpr_count",
    "sgpr_count", "bytes", "direction", "src_agent", "dst_agent", "src", "dst", "address", "flags"
};
// clang-format on

/// Where one schema keeps each fact about a kernel, a copy or a counter.
class Fields {
public:
    explicit Fields(const keel_schema& schema) : activity_(activity_of(schema)) {
        indices_.fill(-1);
        for (uint32_t i = 0; i < schema.field_count; ++i) {
            const keel_field& field = *keel_schema_field(&schema, i);
            if (is_text(field) || (field.flags & KEEL_FIELD_LIST) != 0) continue;
            const auto note = [&](Fact fact) {
                int& index = indices_[static_cast<size_t>(fact)];
                if (index < 0 || (field.flags & KEEL_FIELD_TRACK) != 0) index = static_cast<int>(i);
            };
            if (field.role == KEEL_ROLE_AGENT) note(Fact::agent);
            if (field.role == KEEL_ROLE_QUEUE) note(Fact::queue);
            if (field.role == KEEL_ROLE_STREAM) note(Fact::stream);
            if (field.role == KEEL_ROLE_VALUE) note(Fact::reading);
            if (field.role == KEEL_ROLE_BYTES) note(Fact::bytes);
            for (size_t fact = 0; fact < field_names.size(); ++fact)
                if (std::strcmp(field.name, field_names[fact]) == 0) note(static_cast<Fact>(fact));
        }
    }

    [[nodiscard]] Activity activity() const { return activity_; }
    /// The field's index, or -1.
    [[nodiscard]] int index(Fact fact) const { return indices_[static_cast<size_t>(fact)]; }
    /// Null if the schema lacks the field or the event its value.
    [[nodiscard]] const keel_value* find(const keel_event& event, Fact fact) const {
        return index(fact) >= 0 ? value_at(event, static_cast<uint32_t>(index(fact))) : nullptr;
    }
    [[nodiscard]] uint64_t number(const keel_event& event, Fact fact, uint64_t otherwise) const {
        const keel_value* value = find(event, fact);
        return value != nullptr ? value->u64 : otherwise;
    }

private:
    Activity activity_;
    std::array<int, field_names.size()> indices_{};
};

/// Indexed by keel_event.type.
inline std::vector<Fields> fields_of(const keel_trace& trace) {
    std::vector<Fields> fields;
    for (uint32_t type = 0; type < trace.schema_count; ++type)
        fields.emplace_back(*trace.schema(&trace, type));
    return fields;
}

/// Of a copy, such as "host_to_device"; "none" if it has no one direction.
inline std::string_view direction_of(const Fields& fields, const keel_event& event) {
    const keel_value* value = fields.find(event, Fact::direction);
    const auto index = static_cast<uint32_t>(fields.index(Fact::direction));
    const char* name = value != nullptr
                           ? keel_enum_name(keel_schema_field(event.schema, index), value->u64)
                           : nullptr;
    return name != nullptr && std::strstr(name, "_to_") != nullptr ? name : "none";
}

/// A copy's name in rocprofv3's outputs, such as MEMORY_COPY_HOST_TO_DEVICE.
inline std::string rocprof_direction(const Fields& fields, const keel_event& event) {
    std::string text = "MEMORY_COPY_" + std::string(direction_of(fields, event));
    for (char& c : text) c = static_cast<char>(std::toupper(static_cast<uint8_t>(c)));
    return text;
}

}  // namespace gpu

/// Whether the schema's events each describe an agent.
inline bool describes_agents(const keel_schema& schema) {
    return schema.shape == KEEL_SHAPE_DESCRIPTION && schema.field_count != 0 &&
           keel_schema_field(&schema, 0)->role == KEEL_ROLE_AGENT;
}

}  // namespace keel::exporting
