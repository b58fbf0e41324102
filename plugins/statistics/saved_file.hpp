// The file that the statistics plugin writes and the report reads.
//
// It is text. The first line is the signature and the number of async spans that went untimed.
// Each other line is a row: its kind and name in double quotes (a backslash escapes), a code
// address or 0, when it was first seen (ns after the statistics.file event), its count, the total,
// least and greatest duration in ns, and then pairs of a bucket and the durations in it.
// The last line is "end" and a checksum.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

namespace keel::statistics::saved {

inline constexpr const char* signature = "keel-statistics/1";
inline constexpr const char* other_names = "(all other names)";

/// The 64-bit FNV-1a.
inline uint64_t checksum(std::string_view bytes) {
    uint64_t hash = 0xcbf29ce484222325;
    for (const char c : bytes) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
    return hash;
}

/// It has the checksum of all the bytes before it, in decimal.
inline std::string last_line(std::string_view all_before) {
    return "end " + std::to_string(checksum(all_before)) + "\n";
}

// Each doubling is split into 16 buckets, so the middle of one is within 3.2% of all that it holds.
inline constexpr uint32_t fine_bits = 4;
/// The last one holds all from 38 hours up.
inline constexpr uint32_t bucket_count = 44 << fine_bits;

inline uint32_t bucket_of(uint64_t ns) {
    const auto shift = static_cast<uint32_t>(std::bit_width(ns >> (fine_bits + 1)));
    return std::min((shift << fine_bits) + static_cast<uint32_t>(ns >> shift), bucket_count - 1);
}

inline uint64_t middle_of(uint32_t bucket) {
    const uint32_t shift = std::max(bucket >> fine_bits, 1U) - 1;
    return (uint64_t{bucket - (shift << fine_bits)} << shift) + (uint64_t{1} << shift) / 2;
}

}  // namespace keel::statistics::saved
