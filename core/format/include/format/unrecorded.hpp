// How a process that cannot open its trace tells the reader so.
//
// Such a process may have given up its privileges, changed its root, or met a full disk, so it
// cannot count on any file. It leaves a notice in System V shared memory, under a key that comes
// from the run's ID. A reader on the same machine moves the notices into the trace.
#pragma once

#include <array>
#include <format/checksum.hpp>

namespace keel::format {

/// Each text ends with a NUL.
struct UnrecordedNotice {
    uint64_t is_written;  ///< set last
    std::array<char, 128> run;
    std::array<char, 160> key;  ///< the one that its files would have had
    std::array<char, 1024> directory;
    std::array<char, 728> text;  ///< names the process and the cause
};

struct UnrecordedNotices {
    uint64_t count;  ///< of processes, which may be more than there is room for
    std::array<UnrecordedNotice, 255> notices;
};

inline int unrecorded_key(std::string_view run) {
    constexpr uint64_t seed = pool_magic;
    return static_cast<int>(XXH3_64bits_withSeed(run.data(), run.size(), seed) >> 33) | 1;
}

}  // namespace keel::format
