// The general path of recording, and what the fast path shares with it.
#pragma once

#include "values.hpp"

namespace keel::runtime {

// These have the signatures of keel_type's functions.
keel_id begin_general(const keel_type* handle, const keel_value* given, keel_id parent,
                      keel_ticks ticks);
void end_general(const keel_type* handle, const keel_value* given, keel_id id, keel_ticks ticks);
keel_id instant_general(const keel_type* handle, const keel_value* given, keel_id parent,
                        keel_ticks ticks);
keel_id emit_general(const keel_type* handle, const keel_value* given,
                     const keel_occurrence* occurrence);

inline constexpr size_t cache_line_words = 8;

inline const Type& type_of(const keel_type* handle) { return *static_cast<const Type*>(handle); }

inline bool is_call(const Type& type) { return type.schema.meaning == KEEL_MEANING_CALL; }

inline void write_emit(uint64_t* out, const keel_occurrence& what, keel_id id, uint32_t phase,
                       format::Part part) {
    new (out) format::Emit{id,
                           as_stored(what.parent),
                           as_stored(what.begin_ns),
                           as_stored(what.end_ns),
                           as_stored(what.tid),
                           static_cast<uint8_t>(phase),
                           part,
                           0};
}

}  // namespace keel::runtime
