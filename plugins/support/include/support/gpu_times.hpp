// Holds a GPU's times against what the host knows for certain: work runs after it was submitted,
// and before it is seen to be complete.
//
// GPUs leave timestamps at zero, swap them, and stamp a kernel's begin before the end of the one
// that it waits for. The runtime's conversion to the host's clock can be off by hundreds of
// microseconds. A duration is the measurement, so a repair moves work and does not stretch it.
#pragma once

#include <algorithm>
#include <atomic>
#include <string>
#include <support/slow_steps.hpp>

namespace keel::support {

struct GpuTimes {
    uint64_t begin_ns;
    uint64_t end_ns;
};

/// Any thread may use it. It tells the user once of each kind of repair.
class TimeRepairs {
public:
    /// Times that miss by more than this are not those of the work in question.
    static constexpr uint64_t most_skew_ns = 100'000'000;

    /// `work` is a plural, such as "kernels".
    TimeRepairs(Host host, const char* work) : host_(host), slow_(host), work_(work) {}

    /// Puts the two times in order. False if they cannot be used.
    bool admit(GpuTimes& times, GpuTimes bounds) {
        const bool is_inverted = times.begin_ns > times.end_ns;
        if (is_inverted) std::swap(times.begin_ns, times.end_ns);
        if (times.begin_ns + most_skew_ns < bounds.begin_ns ||
            times.end_ns > bounds.end_ns + most_skew_ns)
            return false;
        if (is_inverted) tell(swapped, "ended before they began, so Keel swapped the two times");
        return true;
    }

    /// Takes this much off the begin.
    void trim(GpuTimes& times, uint64_t ns) {
        times.begin_ns += ns;
        tell(trimmed,
             "began before the end of the one that they wait for, so Keel cut off the overlap");
    }

    /// Moves the work earlier by `late_ns`, and then as little as brings it within the bounds. If
    /// it does not fit, the lower bound holds.
    void place(GpuTimes& times, GpuTimes bounds, uint64_t late_ns = 0) {
        constexpr uint64_t least_told_ns = 5'000;  // two clocks never agree exactly
        const uint64_t length_ns = times.end_ns - times.begin_ns;
        const uint64_t end_ns =
            std::max(std::min(times.end_ns - late_ns, bounds.end_ns), bounds.begin_ns + length_ns);
        if (std::max(end_ns, times.end_ns) - std::min(end_ns, times.end_ns) >= least_told_ns)
            tell(moved,
                 "ran before they could start or after they were complete, so Keel moved them. "
                 "Their durations are the GPU's, but the gaps around them are uncertain");
        times = {end_ns - length_ns, end_ns};
    }

private:
    enum Repair : uint32_t { swapped = 1, trimmed = 2, moved = 4 };

    void tell(Repair repair, const char* what) {
        if ((told_.load(std::memory_order_relaxed) & repair) != 0) return;
        told_ |= repair;
        slow_.run([&] {
            host_.note(std::string("by the GPU's timestamps, some ") + work_ + " " + what);
        });
    }

    Host host_;
    SlowSteps slow_;
    const char* work_;
    std::atomic<uint32_t> told_ = 0;
};

}  // namespace keel::support
