// The part of a disk that Keel leaves to the program: see TraceOptions::keep_free_bytes.
#pragma once

#include <cstdint>
#include <string>

namespace keel::runtime {

enum class Content {
    records,
    /// Metadata and a thread's first records, without which no loss could be counted. They may
    /// use half of the margin.
    essentials,
};

/// How much more may be written to the disk of this open file, or of this path. If the disk does
/// not say, there is no limit. These make bare system calls, and keep errno.
uint64_t room_on_disk(long fd, Content content);
uint64_t room_on_disk(const std::string& path, Content content);

/// Tells the user that the margin was reached, and what to do about it.
inline constexpr const char* margin_reached_text =
    "the disk is nearly full, and Keel leaves the last of it to the program; free some space, or "
    "lower output.keep_free";

}  // namespace keel::runtime
