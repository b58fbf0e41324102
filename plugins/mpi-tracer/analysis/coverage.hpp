// How much recorded time a set of overlapping stretches covers.
#pragma once

#include <base/nearly_sorted.hpp>
#include <keel/cpp/analysis.hpp>

namespace keel::ranks {

/// For stretches that come roughly in order, in bounded memory.
class Coverage {
public:
    explicit Coverage(Analysis analysis) : analysis_(analysis) {}

    void add(uint64_t begin_ns, uint64_t end_ns) {
        if (end_ns > std::max(begin_ns, closed_until_ns_)) open_.emplace_back(begin_ns, end_ns);
        if (open_.size() == capacity) close_all_but(capacity / 2);
    }
    uint64_t total_ns() {
        close_all_but(0);
        return closed_ns_;
    }

private:
    /// A stretch that comes more than half of this late is left out.
    static constexpr size_t capacity = 1 << 18;

    void close_all_but(size_t kept) {
        base::sort_nearly_sorted(open_);
        const auto rest = open_.end() - static_cast<ptrdiff_t>(kept);
        for (auto stretch = open_.begin(); stretch != rest; ++stretch) {
            if (stretch->second <= closed_until_ns_) continue;
            closed_ns_ +=
                analysis_.recorded_ns(std::max(stretch->first, closed_until_ns_), stretch->second);
            closed_until_ns_ = stretch->second;
        }
        open_.erase(open_.begin(), rest);
    }

    Analysis analysis_;
    std::vector<std::pair<uint64_t, uint64_t>> open_;
    uint64_t closed_ns_ = 0;
    uint64_t closed_until_ns_ = 0;
};

}  // namespace keel::ranks
