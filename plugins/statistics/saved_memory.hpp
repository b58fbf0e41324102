// The lasting memory in which the statistics plugin counts, and which the report reads if the
// process never wrote its last file. A kill may come at any instruction.
//
// Each block is a run of records, and each record a whole number of 64-byte cells. A thread claims
// cells, stores the record's head, fills in the rest, and only then lets others find it. So a cell
// that starts with a zero word is free or was just claimed, and a record that is half filled in has
// nothing counted under it. Records only add up: a row may have any number of Totals and Buckets.
//
// The types take their kind of word as a parameter: atomic in the plugin, and plain in the report.
#pragma once

#include <cstddef>

#include "saved_file.hpp"

namespace keel::statistics::saved {

/// The name of the blocks. A new layout needs a new name.
inline constexpr const char* memory_name = "statistics/1";
inline constexpr size_t cell_bytes = 64;
/// A longer kind or name is cut.
inline constexpr size_t most_text_bytes = 999;
inline constexpr uint32_t buckets_per_record = 1 << fine_bits;

enum class RecordType : uint8_t { summary = 1, label, totals, buckets };

struct Head {
    RecordType type;
    uint8_t cells;
    uint8_t group;  ///< of Buckets: its first bucket is this times buckets_per_record
    uint8_t check;  ///< of the other bytes
    uint32_t row;   ///< the number of a Label

    static constexpr Head of(RecordType type, size_t bytes, uint32_t row = 0, uint32_t group = 0) {
        const auto cells = static_cast<uint8_t>((bytes + cell_bytes - 1) / cell_bytes);
        uint32_t check = ~(static_cast<uint32_t>(type) + cells + group + row);
        check ^= check >> 16;
        return {type, cells, static_cast<uint8_t>(group), static_cast<uint8_t>(check ^ check >> 8),
                row};
    }
    bool operator==(const Head&) const = default;
};
static_assert(sizeof(Head) == sizeof(uint64_t), "one store writes it");

/// The first record of the first block.
template <class Word>
struct Summary {
    Word head;
    Word origin_ns;  ///< the time of the statistics.file event
    Word blocks;     ///< that hold records, this one included
    Word untimed;    ///< async spans that found no place to wait for their end
    Word spilled;    ///< not 0 once a record had to go to memory that does not last
};

/// The kind and the name follow it, each with a NUL.
template <class Word>
struct Label {
    Word head;
    uint64_t key;  ///< only the plugin uses it
    uint64_t code;
    uint64_t first_ns;
    uint64_t checksum;  ///< by label_checksum
};

template <class Word>
struct Totals {
    Word head;
    Word count;
    Word total_ns;
    Word inverse_min_ns;
    Word max_ns;
};

/// The durations of one doubling. A duration is added to the Totals first.
template <class Word>
struct Buckets {
    Word head;
    Word counts[buckets_per_record];
};

inline uint64_t label_checksum(std::string_view kind, std::string_view name, uint64_t code) {
    return checksum(kind) * 3 + checksum(name) + code;
}

}  // namespace keel::statistics::saved
