// Reading the interface's structs, whose size depends on the headers that a plugin was built with.
#pragma once

#include <keel/ext/contexts.h>

#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

namespace keel::runtime {

// The size of each in interface 1.0, and so the least that a plugin may give.
#define KEEL_SIZE_UP_TO(type, member) (offsetof(type, member) + sizeof(type::member))
inline constexpr size_t least_field_size = KEEL_SIZE_UP_TO(keel_field, enumerators);
inline constexpr size_t least_schema_size = KEEL_SIZE_UP_TO(keel_schema, handle);
inline constexpr size_t least_option_size = KEEL_SIZE_UP_TO(keel_option, choices);
inline constexpr size_t least_plugin_size = KEEL_SIZE_UP_TO(keel_plugin, stop);
inline constexpr size_t least_context_size = KEEL_SIZE_UP_TO(keel_context_config, reserved);
#undef KEEL_SIZE_UP_TO

/// A copy of a struct that a plugin made, which may be older or newer than ours.
template <class T>
T adopt(const T* theirs) {
    T ours{};
    std::memcpy(&ours, theirs, theirs->size < sizeof ours ? theirs->size : sizeof ours);
    ours.size = sizeof ours;
    return ours;
}

/// The same for an array, whose stride is its first element's size.
template <class T>
std::vector<T> adopt_all(const T* theirs, uint32_t count) {
    std::vector<T> ours;
    ours.reserve(count);
    for (size_t i = 0; i < count; ++i)
        ours.push_back(adopt(
            reinterpret_cast<const T*>(reinterpret_cast<const char*>(theirs) + i * theirs->size)));
    return ours;
}

/// The strings of a NULL-terminated array, which may itself be NULL.
inline std::vector<std::string> strings_of(const char* const* texts) {
    std::vector<std::string> strings;
    for (; texts != nullptr && *texts != nullptr; ++texts) strings.emplace_back(*texts);
    return strings;
}

}  // namespace keel::runtime
