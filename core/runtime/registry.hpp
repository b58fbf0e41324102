// Schemas and interned strings. Both only grow, are read without a lock, and outlive a fork.
#pragma once

#include <atomic>
#include <format/values.hpp>
#include <string>

#include "fork_mutex.hpp"

namespace keel::runtime {

// The bits of keel_type.enabled: the trace's, one for each subscriber, and one that only gets the
// background thread started, so that a timer can start a trace context that is stopped.
inline constexpr uint32_t trace_bit = 1;
inline constexpr uint32_t wake_bit = uint32_t{1} << 31;

struct Type : keel_type {
    uint32_t index = 0;
    /// The headers of its begin or instant and of its end, without their lengths and times.
    uint64_t opening_header = 0;
    uint64_t end_header = 0;
    std::atomic<bool> ever_traced =
        false;                      ///< the trace wanted it at some time since the first event
    uint32_t wanted_by = 0;         ///< a bit for each context whose filter it passes
    bool starts_with_code = false;  ///< its first field is a code address
    format::Layout layout;
    keel_schema schema{};  ///< points into the members below
    std::vector<keel_field> fields;
    std::string kind;
    std::string name;
};

/// Guards every change to schemas, strings and contexts.
ForkMutex& registry_mutex();

uint32_t type_count();
Type& type_at(uint32_t index);

keel_string intern(std::string_view text);
/// Handles run from 0, the empty string, to one less than this.
uint64_t string_count();
/// "" for a handle that was never given out.
const char* string_at(keel_string handle);

}  // namespace keel::runtime
