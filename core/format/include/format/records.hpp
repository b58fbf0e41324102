// The records in a chunk. A record is a header word and up to 4,095 more words of 64 bits:
//
//   bits 0-3 op | 4-15 words that follow | 16-31 schema | 32-63 ticks since the previous record
//
// IDs and parents are implied: each begin and instant takes the thread's next ID, and its parent
// is the innermost open span. A `state` record restates both, so that every chunk stands alone.
#pragma once

#include <keel/record.h>

#include <cstdint>
#include <span>

namespace keel::format {

enum class Op : uint8_t {
    state = 1,         ///< State
    begin = 2,         ///< begin values
    begin_from = 3,    ///< parent, begin values
    end = 4,           ///< end values; closes the innermost span, which began after the last state
    end_named = 5,     ///< ID, the ID of the span that is now innermost, end values
    abandon = 6,       ///< as end_named, with no values: an outer span ended first
    instant = 7,       ///< values
    instant_from = 8,  ///< parent, values
    emit = 9,          ///< Emit, then values as its `part` says
};

inline constexpr uint32_t max_record_words = 4095;
inline constexpr uint32_t max_schemas = 1 << 14;
/// Threads take IDs in blocks of this many, the first of which starts at 1. Within a block, a
/// thread skips an ID only to show that it lost events there.
inline constexpr keel_id id_block = 1 << 20;

constexpr uint64_t header(Op op, uint64_t words, uint64_t schema, uint64_t delta_ticks) {
    return static_cast<uint64_t>(op) | words << 4 | schema << 16 | delta_ticks << 32;
}
constexpr Op op_of(uint64_t word) { return static_cast<Op>(word & 15); }
constexpr uint32_t words_of(uint64_t word) { return word >> 4 & max_record_words; }
constexpr uint32_t schema_of(uint64_t word) { return word >> 16 & 0xffff; }
constexpr uint64_t delta_of(uint64_t word) { return word >> 32; }
constexpr bool fits_delta(uint64_t ticks) { return ticks >> 32 == 0; }

struct State {
    uint64_t ticks;
    keel_id next_id;
    keel_id innermost;  ///< IDs rise along a thread, so any higher one is no longer open
    uint64_t external_id;
};

/// Which fields a record has values for.
enum class Part : uint8_t { begin, end, all, none };

struct Emit {
    keel_id id;
    keel_id parent;     ///< 0: the innermost span, or for an end that of the begin
    uint64_t begin_ns;  ///< 0: the record's ticks, or for an end that of the begin
    uint64_t end_ns;    ///< 0: the record's ticks; KEEL_NONE: it was not timed
    uint32_t tid;       ///< 0: the chunk's, or for an end that of the begin
    uint8_t phase;      ///< keel_phase
    Part part;
    uint16_t reserved;
};

template <class T>
inline constexpr uint32_t words_in = sizeof(T) / sizeof(uint64_t);
static_assert(words_in<State> == 4 && sizeof(Emit) == 40);

/// How many events begin in these records.
inline uint64_t count_events(std::span<const uint64_t> records) {
    constexpr size_t phase_word = words_in<Emit>;
    uint64_t events = 0;
    for (size_t at = 0; at < records.size(); at += 1 + words_of(records[at])) {
        const Op op = op_of(records[at]);
        if (op == Op::emit)
            events += (records[at + phase_word] >> 32 & 0xff) != KEEL_PHASE_END;
        else
            events += op == Op::begin || op == Op::begin_from || op == Op::instant ||
                      op == Op::instant_from;
    }
    return events;
}

}  // namespace keel::format
