// An event's fields by name. Any plugin, or a damaged trace, may give a known name another type,
// so these answer only for the type that is asked for.
#pragma once

#include <support/export/values.hpp>

namespace keel::analysis {

/// The index of a field that holds text, or -1.
inline int text_field(const keel_schema& schema, const char* name) {
    const int index = keel_schema_find(&schema, name);
    return index >= 0 && support::is_text(*keel_schema_field(&schema, index)) ? index : -1;
}

/// Null if there is none.
inline const char* text_of(const keel_event& event, const char* name) {
    const int index = text_field(*event.schema, name);
    return index >= 0 && keel_event_has(&event, index) ? event.values[index].text : nullptr;
}

inline uint64_t number_of(const keel_event& event, const char* name, uint64_t otherwise = 0) {
    const int index = keel_schema_find(event.schema, name);
    if (index < 0 || !keel_event_has(&event, index)) return otherwise;
    const keel_field& field = *keel_schema_field(event.schema, index);
    const bool is_number = !support::is_text(field) && (field.flags & KEEL_FIELD_LIST) == 0;
    return is_number ? event.values[index].u64 : otherwise;
}

inline keel_list list_of(const keel_event& event, const char* name) {
    const int index = keel_schema_find(event.schema, name);
    const bool is_list = index >= 0 && keel_event_has(&event, index) &&
                         (keel_schema_field(event.schema, index)->flags & KEEL_FIELD_LIST) != 0;
    return is_list ? *event.values[index].list : keel_list{};
}

}  // namespace keel::analysis
