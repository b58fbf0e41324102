// From a process's ticks to the trace's nanoseconds, along the line between neighbouring pairs.
#pragma once

#include <algorithm>
#include <format/meta.hpp>
#include <vector>

namespace keel::trace {

class Clock {
public:
    /// `shift_ns` moves this host's boot time onto the first host's.
    Clock(const std::vector<format::ClockMeta>& pairs, uint64_t shift_ns) : shift_ns_(shift_ns) {
        for (const format::ClockMeta& pair : pairs)
            if (pairs_.empty() ||
                (pair.ticks > pairs_.back().ticks && pair.boot_ns > pairs_.back().boot_ns))
                pairs_.push_back(pair);
    }

    /// False if there are too few pairs to know the rate of the ticks.
    [[nodiscard]] bool calibrated() const { return pairs_.size() >= 2; }
    [[nodiscard]] uint64_t from_boot_ns(uint64_t ns) const { return ns + shift_ns_; }

    uint64_t from_ticks(uint64_t ticks) {
        if (ticks - begin_ticks_ >= length_ticks_) [[unlikely]]
            select_segment(ticks);
        const __int128 scaled = __int128{static_cast<int64_t>(ticks - origin_.ticks)} * slope_;
        return origin_.boot_ns + static_cast<uint64_t>(scaled >> fraction_bits) + shift_ns_;
    }

private:
    static constexpr int fraction_bits = 48;

    void select_segment(uint64_t ticks) {
        constexpr uint64_t trusted_span_ns = 10'000'000;  // a shorter one gives a noisy rate
        const auto after =
            std::upper_bound(pairs_.begin(), pairs_.end(), ticks,
                             [](uint64_t t, const auto& pair) { return t < pair.ticks; });
        begin_ticks_ = after == pairs_.begin() ? 0 : after[-1].ticks;
        length_ticks_ = (after == pairs_.end() ? UINT64_MAX : after->ticks) - begin_ticks_;
        if (!pairs_.empty()) origin_ = after == pairs_.begin() ? *after : after[-1];
        if (!calibrated()) return;

        auto from = pairs_.front();
        auto to = pairs_.back();
        if (after != pairs_.begin() && after != pairs_.end()) {
            from = after[-1];
            to = *after;
        } else if (after == pairs_.end() && to.boot_ns - after[-2].boot_ns >= trusted_span_ns) {
            from = after[-2];
        }
        slope_ = static_cast<int64_t>((__int128{to.boot_ns - from.boot_ns} << fraction_bits) /
                                      (to.ticks - from.ticks));
    }

    std::vector<format::ClockMeta> pairs_;
    uint64_t shift_ns_;
    uint64_t begin_ticks_ = 0;
    uint64_t length_ticks_ = 0;
    format::ClockMeta origin_;
    int64_t slope_ = int64_t{1} << fraction_bits;
};

}  // namespace keel::trace
