// Builds fields, schemas and options at compile time. keel/schema.h describes each role and flag.
//
//     constexpr keel_field fields[] = {keel::text("path").label(), keel::u64("size").at_end()};
//     constexpr auto read = keel::span("read", fields, "A file is read");
#pragma once

#include <keel/plugin.h>

#include <span>

namespace keel {
inline namespace v1 {

/// Builds a keel_field. Each function returns a changed copy, so calls can be chained:
/// `keel::u64("bytes").in("bytes").at_end()`.
struct Field : keel_field {
    constexpr Field(const char* field_name, keel_value_type value_type)
        : keel_field{sizeof(keel_field),
                     static_cast<uint32_t>(value_type),
                     field_name,
                     KEEL_ROLE_PLAIN,
                     0,
                     nullptr,
                     nullptr} {}

    /// Sets the field's unit.
    [[nodiscard]] constexpr Field in(const char* unit_name) const {
        Field field = *this;
        field.unit = unit_name;
        return field;
    }
    /// Sets the field's role and, for an enum or flags, the names of its values.
    [[nodiscard]] constexpr Field as(keel_role meaning,
                                     const keel_enumerator* names = nullptr) const {
        Field field = *this;
        field.role = meaning;
        field.enumerators = names;
        return field;
    }
    [[nodiscard]] constexpr Field at_end() const { return with(KEEL_FIELD_AT_END); }
    [[nodiscard]] constexpr Field label() const { return with(KEEL_FIELD_LABEL); }
    [[nodiscard]] constexpr Field names_work() const { return label().with(KEEL_FIELD_NAMES_WORK); }
    [[nodiscard]] constexpr Field track() const { return with(KEEL_FIELD_TRACK); }
    [[nodiscard]] constexpr Field optional() const { return with(KEEL_FIELD_OPTIONAL); }
    [[nodiscard]] constexpr Field list() const { return with(KEEL_FIELD_LIST); }

private:
    [[nodiscard]] constexpr Field with(keel_field_flags flag) const {
        Field field = *this;
        field.flags |= flag;
        return field;
    }
};

/// These begin a field of each type or role. `string` is for interned text that repeats, and `text`
/// for text that varies.
constexpr Field u64(const char* name) { return {name, KEEL_U64}; }
constexpr Field i64(const char* name) { return {name, KEEL_I64}; }
constexpr Field f64(const char* name) { return {name, KEEL_F64}; }
constexpr Field boolean(const char* name) { return {name, KEEL_BOOL}; }
constexpr Field string(const char* name) { return {name, KEEL_STRING}; }
constexpr Field text(const char* name) { return {name, KEEL_TEXT}; }
constexpr Field address(const char* name) { return u64(name).as(KEEL_ROLE_ADDRESS); }
constexpr Field code(const char* name) { return u64(name).as(KEEL_ROLE_CODE); }
constexpr Field link(const char* name) { return u64(name).as(KEEL_ROLE_LINK); }
constexpr Field agent(const char* name) { return u64(name).as(KEEL_ROLE_AGENT); }
constexpr Field enumeration(const char* name, const keel_enumerator* names) {
    return u64(name).as(KEEL_ROLE_ENUM, names);
}
constexpr Field flags(const char* name, const keel_enumerator* names) {
    return u64(name).as(KEEL_ROLE_FLAGS, names);
}

/// Builds a keel_schema. Each function returns a changed copy. The schema only points to its
/// fields, so they must be in a static `constexpr keel_field[]`.
struct Schema : keel_schema {
    constexpr Schema(keel_shape event_shape, const char* event_kind,
                     std::span<const keel_field> event_fields, const char* help_text)
        : keel_schema{sizeof(keel_schema),
                      static_cast<uint32_t>(event_shape),
                      event_kind,
                      nullptr,
                      help_text,
                      event_fields.data(),
                      static_cast<uint32_t>(event_fields.size()),
                      0,
                      nullptr,
                      nullptr,
                      KEEL_MEANING_UNDECLARED,
                      0,
                      nullptr,
                      nullptr} {}

    /// Sets what the events mean. `exceptions` and `field` become keel_schema's `cases` and
    /// `case_field`.
    [[nodiscard]] constexpr Schema means(keel_meaning usual,
                                         const keel_enumerator* exceptions = nullptr,
                                         const char* field = nullptr) const {
        Schema schema = *this;
        schema.meaning = usual;
        schema.cases = exceptions;
        schema.case_field = field;
        return schema;
    }
    /// Records the caller's stack with each event.
    [[nodiscard]] constexpr Schema with_stack(keel_stack_use use = KEEL_STACK_ALWAYS) const {
        Schema schema = *this;
        schema.stack = use;
        return schema;
    }
    [[nodiscard]] constexpr Schema named(const char* event_name) const {
        Schema schema = *this;
        schema.name = event_name;
        return schema;
    }
    [[nodiscard]] constexpr Schema on_track(const char* track_name) const {
        Schema schema = *this;
        schema.track = track_name;
        return schema;
    }
    [[nodiscard]] constexpr Schema stored_in(const keel_type** slot) const {
        Schema schema = *this;
        schema.handle = slot;
        return schema;
    }
};

using Fields = std::span<const keel_field>;

/// These begin a schema of each keel_shape.
constexpr Schema span(const char* kind, Fields fields = {}, const char* help = nullptr) {
    return {KEEL_SHAPE_SPAN, kind, fields, help};
}
constexpr Schema async_span(const char* kind, Fields fields = {}, const char* help = nullptr) {
    return {KEEL_SHAPE_ASYNC, kind, fields, help};
}
constexpr Schema instant(const char* kind, Fields fields = {}, const char* help = nullptr) {
    return {KEEL_SHAPE_INSTANT, kind, fields, help};
}
constexpr Schema counter(const char* kind, Fields fields, const char* help = nullptr) {
    return {KEEL_SHAPE_COUNTER, kind, fields, help};
}
constexpr Schema description(const char* kind, Fields fields, const char* help = nullptr) {
    return {KEEL_SHAPE_DESCRIPTION, kind, fields, help};
}

/// Declares an option. The default is written in TOML, so a text needs quotes of its own.
constexpr keel_option option(const char* name, keel_option_type type, const char* default_toml,
                             const char* help, const char* const* choices = nullptr) {
    return {sizeof(keel_option), static_cast<uint32_t>(type), name, default_toml, help, choices};
}

}  // namespace v1
}  // namespace keel
