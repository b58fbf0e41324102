// How much time a set of overlapping spans covers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <trace/nearly_sorted.hpp>
#include <vector>

namespace keel::analysis {

/// The length of the union of intervals that come roughly in order, in bounded memory.
class Coverage {
public:
    void add(uint64_t begin_ns, uint64_t end_ns) {
        if (end_ns > closed_until_ns_)
            open_.emplace_back(std::max(begin_ns, closed_until_ns_), end_ns);
        if (open_.size() == capacity) close_all_but(capacity / 2);
    }
    uint64_t total_ns() {
        close_all_but(0);
        return closed_ns_;
    }

private:
    /// An interval that comes more than half of this late is left out.
    static constexpr size_t capacity = 1 << 18;

    void close_all_but(size_t kept) {
        trace::sort_nearly_sorted(open_);
        const auto rest = open_.end() - static_cast<ptrdiff_t>(kept);
        for (auto interval = open_.begin(); interval != rest; ++interval) {
            if (interval->second <= closed_until_ns_) continue;
            closed_ns_ += interval->second - std::max(interval->first, closed_until_ns_);
            closed_until_ns_ = interval->second;
        }
        open_.erase(open_.begin(), rest);
    }

    std::vector<std::pair<uint64_t, uint64_t>> open_;
    uint64_t closed_ns_ = 0;
    uint64_t closed_until_ns_ = 0;
};

}  // namespace keel::analysis
