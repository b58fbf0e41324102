// Reads an event's values from C++. Keel owns what these functions return.
//
// Another plugin, or a damaged trace, may use a familiar field name with a different type. So the
// functions that find a field by name treat a field of the wrong type as absent.
#pragma once

#include <keel/event.h>

namespace keel {
inline namespace v1 {

inline bool is_text(const keel_field& field) {
    return field.type == KEEL_STRING || field.type == KEEL_TEXT;
}
inline bool is_list(const keel_field& field) { return (field.flags & KEEL_FIELD_LIST) != 0; }
inline bool is_span(const keel_schema& schema) {
    return schema.shape == KEEL_SHAPE_SPAN || schema.shape == KEEL_SHAPE_ASYNC;
}
inline bool is_open(const keel_event& event) { return (event.flags & KEEL_EVENT_OPEN) != 0; }

/// Converts the value of any numeric field to a double.
inline double as_real(const keel_field& field, keel_value value) {
    if (field.type == KEEL_F64) return value.f64;
    return field.type == KEEL_I64 ? static_cast<double>(value.i64) : static_cast<double>(value.u64);
}

/// Returns the value of the field at this index, or null if it has no value.
inline const keel_value* value_at(const keel_event& event, uint32_t index) {
    return keel_event_has(&event, index) ? &event.values[index] : nullptr;
}

/// Returns the index of the text field with this name, or -1.
inline int text_field(const keel_schema& schema, const char* name) {
    const int index = keel_schema_find(&schema, name);
    return index >= 0 && is_text(*keel_schema_field(&schema, index)) ? index : -1;
}

/// Returns the index of the field with this name if it holds a single number, or -1.
inline int number_field(const keel_schema& schema, const char* name) {
    const int index = keel_schema_find(&schema, name);
    if (index < 0) return -1;
    const keel_field& field = *keel_schema_field(&schema, index);
    return is_text(field) || is_list(field) ? -1 : index;
}

/// Returns the number at an index from number_field. Returns `otherwise` if the index is -1 or the
/// field has no value.
inline uint64_t number_at(const keel_event& event, int index, uint64_t otherwise = 0) {
    return index >= 0 && keel_event_has(&event, index) ? event.values[index].u64 : otherwise;
}
inline uint64_t number_of(const keel_event& event, const char* name, uint64_t otherwise = 0) {
    return number_at(event, number_field(*event.schema, name), otherwise);
}

/// Returns the text of the field with this name, or null if there is none.
inline const char* text_of(const keel_event& event, const char* name) {
    const int index = text_field(*event.schema, name);
    return index >= 0 && keel_event_has(&event, index) ? event.values[index].text : nullptr;
}

/// Returns the name of an enum field's value, or "" if it has none. The name is valid as long as
/// the schema.
inline const char* enum_at(const keel_event& event, int index) {
    if (index < 0 || !keel_event_has(&event, index)) return "";
    const char* name =
        keel_enum_name(keel_schema_field(event.schema, index), event.values[index].u64);
    return name != nullptr ? name : "";
}
inline const char* enum_of(const keel_event& event, const char* name) {
    return enum_at(event, number_field(*event.schema, name));
}

/// Returns the list in the field with this name, or an empty list if there is none.
inline keel_list list_of(const keel_event& event, const char* name) {
    const int index = keel_schema_find(event.schema, name);
    const bool found = index >= 0 && keel_event_has(&event, index) &&
                       is_list(*keel_schema_field(event.schema, index));
    return found ? *event.values[index].list : keel_list{};
}

}  // namespace v1
}  // namespace keel
