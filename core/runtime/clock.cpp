#include "clock.hpp"

#include <atomic>
#include <cmath>

#include "critical_section.hpp"
#include "file.hpp"

namespace keel::runtime::clock {
namespace {

enum Source { undecided, tsc, boottime };
constinit std::atomic<Source> source = undecided;

/// The time at `ticks` on the line through two pairs, relative to the second.
double ns_after(const format::ClockMeta& from, const format::ClockMeta& to, uint64_t ticks) {
    if (to.ticks <= from.ticks) return 0;
    return static_cast<double>(static_cast<int64_t>(ticks - to.ticks)) *
           static_cast<double>(to.boot_ns - from.boot_ns) /
           static_cast<double>(to.ticks - from.ticks);
}

const format::ClockMeta& first_pair() {
    static const format::ClockMeta pair = read_pair();
    return pair;
}

}  // namespace

bool uses_tsc() {
    if (source.load(std::memory_order_relaxed) == undecided) {
        const bool trusted =
            read_tsc() != 0 && in_critical_section([] {
                return read_small_file(
                           "/sys/devices/system/clocksource/clocksource0/current_clocksource") ==
                       "tsc\n";
            });
        Source expected = undecided;
        if (source.compare_exchange_strong(expected, trusted ? tsc : boottime)) first_pair();
    }
    return source.load(std::memory_order_relaxed) == tsc;
}

format::ClockMeta read_pair() {
    if (source != tsc) {
        const uint64_t ns = now_ns();
        return {ns, ns};
    }
    // The narrowest bracket of a few, since an interrupt can fall into any one.
    format::ClockMeta best;
    uint64_t narrowest = UINT64_MAX;
    for (int attempt = 0; attempt < 4; ++attempt) {
        const uint64_t before = now_ns();
        const uint64_t middle = read_tsc();
        const uint64_t width = now_ns() - before;
        if (width >= narrowest) continue;
        narrowest = width;
        best = {middle, before + width / 2};
    }
    return best;
}

uint64_t to_ns(uint64_t ticks) {
    if (!uses_tsc()) return ticks;
    const format::ClockMeta now{read_tsc(), now_ns()};
    return now.boot_ns +
           static_cast<uint64_t>(static_cast<int64_t>(ns_after(first_pair(), now, ticks)));
}

bool Tracker::needs(const format::ClockMeta& pair) {
    constexpr double tolerance_ns = 200;
    if (first_.boot_ns == 0) first_ = last_ = pair;
    const bool doubled = pair.boot_ns - last_.boot_ns >= last_.boot_ns - first_.boot_ns;
    const double error_ns =
        ns_after(previous_, last_, pair.ticks) - static_cast<double>(pair.boot_ns - last_.boot_ns);
    if (!doubled && std::abs(error_ns) <= tolerance_ns) return false;
    previous_ = last_;
    last_ = pair;
    return true;
}

}  // namespace keel::runtime::clock
