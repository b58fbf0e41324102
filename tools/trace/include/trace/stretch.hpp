// Stretches of time, and sets of them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace keel::trace {

struct Stretch {
    uint64_t begin_ns = 0;
    uint64_t end_ns = 0;

    auto operator<=>(const Stretch&) const = default;
};

/// Sorted and disjoint. Gaps of up to `bridged_ns` are closed.
inline std::vector<Stretch> union_of(std::vector<Stretch> stretches, uint64_t bridged_ns = 0) {
    std::ranges::sort(stretches);
    std::vector<Stretch> all;
    for (const Stretch& next : stretches) {
        if (next.end_ns <= next.begin_ns) continue;
        if (all.empty() ||
            (next.begin_ns > all.back().end_ns && next.begin_ns - all.back().end_ns > bridged_ns))
            all.push_back(next);
        all.back().end_ns = std::max(all.back().end_ns, next.end_ns);
    }
    return all;
}

// The sets that the rest take are results of `union_of`.

inline std::vector<Stretch> without(const std::vector<Stretch>& kept,
                                    const std::vector<Stretch>& holes) {
    std::vector<Stretch> rest;
    for (Stretch left : kept) {
        for (auto hole = std::ranges::upper_bound(holes, left.begin_ns, {}, &Stretch::end_ns);
             hole != holes.end() && hole->begin_ns < left.end_ns; ++hole) {
            if (hole->begin_ns > left.begin_ns) rest.push_back({left.begin_ns, hole->begin_ns});
            left.begin_ns = hole->end_ns;
        }
        if (left.begin_ns < left.end_ns) rest.push_back(left);
    }
    return rest;
}

inline bool covers(const std::vector<Stretch>& stretches, uint64_t ns) {
    const auto next = std::ranges::lower_bound(stretches, ns, {}, &Stretch::end_ns);
    return next != stretches.end() && next->begin_ns <= ns;
}

/// How much of `part` they cover.
inline uint64_t overlap_of(const std::vector<Stretch>& stretches, Stretch part) {
    uint64_t ns = 0;
    for (auto next = std::ranges::upper_bound(stretches, part.begin_ns, {}, &Stretch::end_ns);
         next != stretches.end() && next->begin_ns < part.end_ns && part.begin_ns < part.end_ns;
         ++next)
        ns += std::min(next->end_ns, part.end_ns) - std::max(next->begin_ns, part.begin_ns);
    return ns;
}

inline uint64_t length_of(const std::vector<Stretch>& stretches) {
    uint64_t ns = 0;
    for (const Stretch& stretch : stretches) ns += stretch.end_ns - stretch.begin_ns;
    return ns;
}

}  // namespace keel::trace
