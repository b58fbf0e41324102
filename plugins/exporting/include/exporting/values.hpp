// What a field's value means, decided once for every format.
#pragma once

#include <keel/ext/exporter.h>

#include <base/text.hpp>
#include <keel/cpp/values.hpp>

namespace keel::exporting {

/// Whether a number is no int64_t, the only integer of Perfetto's counters and of SQLite.
inline bool needs_real(const keel_field& field, keel_value value) {
    return field.type == KEEL_F64 || (field.type == KEEL_U64 && value.i64 < 0);
}

/// Calls `visit(keel_value)` for a field's value, if it has one, or for each item of a list.
template <class Visit>
void for_each_item(const keel_event& event, uint32_t index, Visit&& visit) {
    const keel_value* value = value_at(event, index);
    if (value == nullptr) return;
    if ((keel_schema_field(event.schema, index)->flags & KEEL_FIELD_LIST) == 0)
        return visit(*value);
    for (size_t i = 0; value->list != nullptr && i < value->list->count; ++i)
        visit(value->list->items[i]);
}

namespace detail {

template <class Sink>
void render_flags(const keel_field& field, uint64_t bits, Sink& sink) {
    uint64_t unnamed = bits;
    sink.begin_list();
    for (const keel_enumerator* flag = field.enumerators; flag && flag->name; ++flag) {
        if (flag->value == 0 || (bits & flag->value) != flag->value) continue;
        sink.item();
        sink.symbol(flag->name);
        unnamed &= ~flag->value;
    }
    if (unnamed != 0) {
        sink.item();
        sink.address(unnamed);
    }
    sink.end_list();
}

template <class Sink>
void render_scalar(const keel_trace& trace, const keel_event& event, const keel_field& field,
                   keel_value value, Sink& sink) {
    if (field.type == KEEL_STRING) return sink.symbol(value.text != nullptr ? value.text : "");
    if (field.type == KEEL_TEXT) return sink.text(value.text != nullptr ? value.text : "");
    if (field.type == KEEL_F64) return sink.real(value.f64);
    if (field.type == KEEL_BOOL) return sink.boolean(value.u64 != 0);
    switch (field.role) {
        case KEEL_ROLE_ENUM:
            if (const char* name = keel_enum_name(&field, value.u64)) return sink.symbol(name);
            break;
        case KEEL_ROLE_FLAGS:
            return render_flags(field, value.u64, sink);
        case KEEL_ROLE_ADDRESS:
            return sink.address(value.u64);
        case KEEL_ROLE_CODE:
            if (value.u64 == 0) return sink.null();
            return sink.code(value.u64, *trace.locate(&trace, &event, value.u64));
        case KEEL_ROLE_LINK:
            if (value.u64 == 0) return sink.null();
            break;
        case KEEL_ROLE_AGENT:
            return sink.symbol(trace.agent_name(&trace, event.process, value.u64));
        default:
            break;
    }
    if (field.type == KEEL_I64) return sink.integer(value.i64);
    sink.integer(value.u64);
}

}  // namespace detail

/// Gives the field `index` of `event` to one of these members of `sink`:
///   null()   boolean(bool)   integer(int64_t or uint64_t)   real(double)   address(uint64_t)
///   text(const char*)   symbol(const char*), for text that repeats
///   code(uint64_t, const keel_location&)   begin_list(), item() before each value, end_list()
template <class Sink>
void render_value(const keel_trace& trace, const keel_event& event, uint32_t index, Sink&& sink) {
    const keel_field& field = *keel_schema_field(event.schema, index);
    const keel_value* value = value_at(event, index);
    if (value == nullptr) return sink.null();
    if ((field.flags & KEEL_FIELD_LIST) == 0)
        return detail::render_scalar(trace, event, field, *value, sink);
    sink.begin_list();
    for_each_item(event, index, [&](keel_value item) {
        sink.item();
        detail::render_scalar(trace, event, field, item, sink);
    });
    sink.end_list();
}

/// A sink for render_value that writes as a person would: no quotes, and lists with spaces.
struct PlainValue {
    base::Text& out;
    bool first = true;

    void null() {}
    void boolean(bool value) { out << (value ? "true" : "false"); }
    void integer(auto value) { out << value; }
    void real(double value) { out << value; }
    void address(uint64_t value) { out.hex(value); }
    void text(const char* value) { out << value; }
    void symbol(const char* value) { out << value; }
    void code(uint64_t /*address*/, const keel_location& location) { out << location.text; }
    void begin_list() { first = true; }
    void item() {
        if (!first) out << ' ';
        first = false;
    }
    void end_list() { first = false; }
};

}  // namespace keel::exporting
