// The timestamps that an engine writes for its work, with the bad habits that --timestamps asks
// for.
#pragma once

#include <utility>

#include "machine.hpp"

namespace keel::gpusim {

struct Timestamps {
    uint64_t begin_ticks;
    uint64_t end_ticks;
};

/// One for each queue.
class Timestamper {
public:
    explicit Timestamper(const Node& gpu) : gpu_(gpu) {}

    [[nodiscard]] Timestamps exact(uint64_t begin_ns, uint64_t end_ns) const {
        return {gpu_ticks(gpu_, begin_ns), gpu_ticks(gpu_, end_ns)};
    }

    /// For each kernel or copy, as it ends.
    Timestamps of_work(uint64_t begin_ns, uint64_t end_ns) {
        constexpr uint64_t overlap_ns = 2000;
        const auto is_due = [count = ++count_](uint64_t period) {
            return period != 0 && count % period == 0;
        };
        const bool follows_at_once = std::exchange(last_end_ns_, end_ns) == begin_ns;
        if (follows_at_once && is_due(settings().overlapping_period)) begin_ns -= overlap_ns;
        if (is_due(settings().inverted_period)) std::swap(begin_ns, end_ns);
        return is_due(settings().zero_period) ? Timestamps{} : exact(begin_ns, end_ns);
    }

private:
    const Node& gpu_;
    uint64_t count_ = 0;
    uint64_t last_end_ns_ = 0;
};

}  // namespace keel::gpusim
