// Records hold ticks: the TSC where the kernel trusts it as its own clock, else nanoseconds.
#pragma once

#include <time.h>

#include <cstdint>
#include <format/meta.hpp>

#include "x86_64.hpp"

namespace keel::runtime::clock {

inline uint64_t read_ns(clockid_t id) {
    timespec time{};
    clock_gettime(id, &time);
    return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(time.tv_nsec);
}
inline uint64_t now_ns() { return read_ns(CLOCK_BOOTTIME); }

inline uint64_t read_tsc() { return read_time_stamp_counter(); }

/// Decided at the first call, which reads a file.
bool uses_tsc();
inline uint64_t ticks() { return uses_tsc() ? read_tsc() : now_ns(); }

/// One moment on both clocks.
format::ClockMeta read_pair();
/// For recent ticks.
uint64_t to_ns(uint64_t ticks);

/// Decides which pairs a reader needs in order to interpolate between them.
class Tracker {
public:
    /// True once the span of all pairs has doubled, or when the last two mispredict this one.
    bool needs(const format::ClockMeta& pair);

private:
    format::ClockMeta first_;
    format::ClockMeta previous_;
    format::ClockMeta last_;
};

}  // namespace keel::runtime::clock
