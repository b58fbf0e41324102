// Records events from C++. The compiler checks the number and types of the values against the
// schema.
#pragma once

#include <array>
#include <keel/cpp/schema.hpp>
#include <type_traits>
#include <utility>

namespace keel {
inline namespace v1 {

/// Gives a span or an instant another parent or time than the default: `begin(At{.parent = id},
/// ...)`.
struct At {
    keel_id parent = KEEL_PARENT_CURRENT;
    keel_ticks ticks = KEEL_NOW;
};

/// Pass `keel::none` for an optional field that has no value.
struct None {};
inline constexpr None none;

/// The members of keel_occurrence, with defaults: `emit({.begin_ns = start, .end_ns = stop}, ...)`.
struct Occurrence {
    keel_phase phase = KEEL_PHASE_WHOLE;
    keel_id id = 0;
    keel_id parent = KEEL_PARENT_CURRENT;
    uint64_t begin_ns = 0;
    uint64_t end_ns = 0;
    uint32_t tid = 0;
};

namespace detail {

inline constexpr keel_type unregistered{};

enum class Part { begin, end, all };

constexpr bool belongs(const keel_field& field, Part part) {
    return part == Part::all || ((field.flags & KEEL_FIELD_AT_END) != 0) == (part == Part::end);
}

constexpr size_t count_of(const keel_schema& schema, Part part) {
    size_t count = 0;
    for (uint32_t i = 0; i < schema.field_count; ++i) count += belongs(schema.fields[i], part);
    return count;
}

constexpr const keel_field& field_of(const keel_schema& schema, Part part, size_t index) {
    const keel_field* field = schema.fields;
    while (!belongs(*field, part) || index-- > 0) ++field;
    return *field;
}

template <uint32_t Type, uint32_t Flags, class T>
keel_value to_value(const T& argument) {
    keel_value value;
    if constexpr (std::is_same_v<T, keel_value>) {
        value = argument;
    } else if constexpr (std::is_same_v<T, None>) {
        static_assert(Flags & KEEL_FIELD_OPTIONAL, "keel::none needs an optional field");
        value.u64 = KEEL_NONE;
    } else if constexpr ((Flags & KEEL_FIELD_LIST) != 0) {
        value.list = argument;
    } else if constexpr (Type == KEEL_TEXT) {
        value.text = argument;
    } else if constexpr (Type == KEEL_F64) {
        value.f64 = static_cast<double>(argument);
    } else if constexpr (Type == KEEL_STRING) {
        static_assert(std::is_same_v<T, keel_string>, "a string field takes Host::intern's result");
        value.u64 = argument;
    } else if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
        value.u64 = reinterpret_cast<uintptr_t>(argument);
    } else {
        static_assert(std::is_integral_v<T> || std::is_enum_v<T>, "this field takes an integer");
        value.u64 = static_cast<uint64_t>(argument);
    }
    return value;
}

template <const auto& S, Part P, size_t... I, class... Args>
auto pack(std::index_sequence<I...> /*indices*/, const Args&... arguments) {
    static_assert(sizeof...(Args) == count_of(S, P), "one value for each field of the schema");
    return std::array<keel_value, sizeof...(Args)>{
        to_value<field_of(S, P, I).type, field_of(S, P, I).flags>(arguments)...};
}

}  // namespace detail

/// Records events of the schema `S`. The schema must be listed in the plugin's `keel::events<...>`,
/// or else nothing is recorded.
///
/// Each function follows the rules of its namesake in keel/record.h: any thread may call it, and
/// the values are copied. Pass the values in the order of the schema's fields. `begin` takes those
/// that are not `at_end()`, `end` takes those that are, and `instant` and `emit` take all.
template <const auto& S>
struct Event {
    static inline const keel_type* handle = &detail::unregistered;

    static bool enabled() { return keel_enabled(handle) != 0; }

    template <class... Args>
    static keel_id begin(At at, const Args&... arguments) {
        static_assert(S.shape == KEEL_SHAPE_SPAN, "only a keel::span has begin and end");
        if (!enabled()) return 0;
        return handle->begin(handle, pack<Part::begin>(arguments...).data(), at.parent, at.ticks);
    }
    template <class... Args>
    static keel_id begin(const Args&... arguments) {
        return begin(At{}, arguments...);
    }

    template <class... Args>
    static void end_at(keel_id id, keel_ticks ticks, const Args&... arguments) {
        if (id != 0) handle->end(handle, pack<Part::end>(arguments...).data(), id, ticks);
    }
    template <class... Args>
    static void end(keel_id id, const Args&... arguments) {
        end_at(id, KEEL_NOW, arguments...);
    }

    template <class... Args>
    static keel_id instant(At at, const Args&... arguments) {
        static_assert(S.shape != KEEL_SHAPE_SPAN && S.shape != KEEL_SHAPE_ASYNC);
        if (!enabled()) return 0;
        return handle->instant(handle, pack<Part::all>(arguments...).data(), at.parent, at.ticks);
    }
    template <class... Args>
    static keel_id instant(const Args&... arguments) {
        return instant(At{}, arguments...);
    }

    template <class... Args>
    static keel_id emit(const Occurrence& what, const Args&... arguments) {
        static_assert(S.shape != KEEL_SHAPE_SPAN && S.shape != KEEL_SHAPE_DESCRIPTION);
        return emit_values(what, pack<Part::all>(arguments...).data());
    }
    /// Ends the async span `id`, and keeps the values, parent and thread of its BEGIN. An `end_ns`
    /// of 0 means now.
    static void finish(keel_id id, uint64_t end_ns = 0) {
        if (id != 0) emit_values({.phase = KEEL_PHASE_END, .id = id, .end_ns = end_ns}, nullptr);
    }

private:
    using Part = detail::Part;

    template <Part P, class... Args>
    static auto pack(const Args&... arguments) {
        return detail::pack<S, P>(std::index_sequence_for<Args...>{}, arguments...);
    }
    static keel_id emit_values(const Occurrence& what, const keel_value* values) {
        const keel_occurrence occurrence{sizeof(keel_occurrence),
                                         static_cast<uint32_t>(what.phase),
                                         what.id,
                                         what.parent,
                                         what.begin_ns,
                                         what.end_ns,
                                         what.tid,
                                         0};
        return keel_emit(handle, &occurrence, values);
    }
};

/// Begins a span when it is constructed, and ends it when it is destroyed, which must be on the
/// same thread. The schema must have no KEEL_FIELD_AT_END field.
template <const auto& S>
class Scope {
public:
    template <class... Args>
    explicit Scope(const Args&... arguments) : id_(Event<S>::begin(arguments...)) {}
    ~Scope() { Event<S>::end(id_); }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

    [[nodiscard]] keel_id id() const { return id_; }

private:
    keel_id id_;
};

/// Lists a plugin's schemas for PluginInfo::events, and connects each to its `Event`.
template <const auto&... S>
inline constexpr std::array<keel_schema, sizeof...(S)> events{S.stored_in(&Event<S>::handle)...};

}  // namespace v1
}  // namespace keel
