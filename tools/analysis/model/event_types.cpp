#include "model/event_types.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <string_view>

namespace keel::analysis {

GpuFields::GpuFields(const keel_schema& schema)
    : split(number_field(schema, "split")),
      event(number_field(schema, "event")),
      memories{number_field(schema, "src_memory"), number_field(schema, "dst_memory")} {
    const auto fill = [](uint32_t index, int& first, int& second) {
        if (int& free = first < 0 ? first : second; free < 0) free = static_cast<int>(index);
    };
    const int byte_count = keel_schema_find_bytes(&schema);
    for (uint32_t i = 0; i < schema.field_count; ++i) {
        const keel_field& field = *keel_schema_field(&schema, i);
        if (is_text(field) || is_list(field)) continue;
        if (static_cast<int>(i) == byte_count)
            bytes = byte_count;
        else if (field.role == KEEL_ROLE_AGENT && (field.flags & KEEL_FIELD_TRACK) != 0)
            fill(i, gpu, gpu);
        else if (field.role == KEEL_ROLE_AGENT)
            fill(i, source, destination);
        else if (field.role == KEEL_ROLE_ADDRESS)
            fill(i, source_address, destination_address);
        else if (field.role == KEEL_ROLE_STREAM)
            fill(i, stream, stream);
        else if (field.role == KEEL_ROLE_QUEUE)
            fill(i, queue, queue);
    }
}

bool GpuFields::is_pageable(const keel_event& copy) const {
    return std::ranges::any_of(
        memories, [&](int field) { return std::string_view(enum_at(copy, field)) == "pageable"; });
}

CallRole role_of_call(const char* name, uint32_t meaning) {
    if (meaning == KEEL_MEANING_GPU_WAIT) return CallRole::waits;
    if (meaning != KEEL_MEANING_CALL) return CallRole::other;
    // The first that fits holds.
    static constexpr std::pair<const char*, CallRole> roles[] = {
        {"*Node*", CallRole::other},
        {"*[Ll]aunch*", CallRole::launches},
        {"*Memset*", CallRole::launches},
        {"*Memcpy*", CallRole::copies},
        {"*EventRecord*", CallRole::records_event},
        {"*StreamWaitEvent*", CallRole::makes_stream_wait},
        {"*Async*", CallRole::other},  // memory from a pool
        {"*Pool*", CallRole::other},
        {"*[Aa]lloc*", CallRole::allocates},
        {"*HostRegister*", CallRole::allocates},
        {"*HostUnregister*", CallRole::frees},
        {"*[Ff]ree*", CallRole::frees}};
    for (const auto& [pattern, role] : roles)
        if (fnmatch(pattern, name, 0) == 0) return role;
    return CallRole::other;
}

bool may_mean(const keel_schema& schema, uint32_t meaning) {
    for (const keel_enumerator* e = schema.cases; e != nullptr && e->name != nullptr; ++e)
        if (e->value == meaning) return true;
    return schema.meaning == meaning;
}

bool may_run_on_gpu(const keel_schema& schema) {
    for (const keel_enumerator* e = schema.cases; e != nullptr && e->name != nullptr; ++e)
        if (runs_on_gpu(static_cast<uint32_t>(e->value), schema.shape)) return true;
    return runs_on_gpu(schema.meaning, schema.shape);
}

EventType::EventType(const keel_schema& described)
    : schema(described), gpu(described), is_pause(analysis::is_pause(described.meaning)) {
    for (uint32_t i = 0; i < schema.field_count; ++i) {
        const keel_field& field = *keel_schema_field(&schema, i);
        if ((field.flags & KEEL_FIELD_LABEL) == 0) continue;
        has_labels = true;
        names_stay &= field.type != KEEL_TEXT;
    }
    if (schema.case_field == nullptr) return;
    case_field_ = number_field(schema, schema.case_field);
    for (size_t value = 0; value < by_value_.size(); ++value)
        by_value_[value] = static_cast<uint8_t>(meaning_of_value(value));
}

uint32_t EventType::meaning_of_case(const char* text) const {
    for (const keel_enumerator* e = schema.cases; e != nullptr && e->name != nullptr; ++e)
        if (fnmatch(e->name, text, 0) == 0) return static_cast<uint32_t>(e->value);
    return schema.meaning;
}

uint32_t EventType::meaning_of_value(uint64_t value) const {
    const keel_field& field = *keel_schema_field(&schema, case_field_);
    const char* name =
        field.type == KEEL_BOOL ? (value != 0 ? "true" : "false") : keel_enum_name(&field, value);
    return name != nullptr ? meaning_of_case(name) : schema.meaning;
}

}  // namespace keel::analysis
