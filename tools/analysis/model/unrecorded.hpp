// When one process was not recording.
#pragma once

#include <algorithm>
#include <trace/reader.hpp>
#include <vector>

namespace keel::analysis {

using trace::Stretch;

/// Time outside the window does not exist for the analysis. Inside it, pauses and lost stretches
/// are "holes".
class Unrecorded {
public:
    struct Hole {
        uint64_t begin_ns;
        uint64_t end_ns;
        /// Whether the main thread is known not to be in a span that began in the hole.
        bool ends_cleanly = false;
    };

    Unrecorded(Stretch window, std::vector<Hole> holes) : window_(window) {
        std::ranges::sort(holes, {}, &Hole::begin_ns);
        for (const Hole& hole : holes) add(hole);
        for (const Hole& hole : holes_)
            before_ns_.push_back(before_ns_.back() + (hole.end_ns - hole.begin_ns));
    }

    [[nodiscard]] uint64_t clip(uint64_t ns) const {
        return std::min(std::max(ns, window_.begin_ns), window_.end_ns);
    }
    /// In order, and apart from each other.
    [[nodiscard]] const std::vector<Hole>& holes() const { return holes_; }
    /// The index of the first hole that ends after `ns`.
    [[nodiscard]] size_t first_after(uint64_t ns) const {
        return static_cast<size_t>(std::ranges::upper_bound(holes_, ns, {}, &Hole::end_ns) -
                                   holes_.begin());
    }
    /// The first moment from `ns` on that is in a hole.
    [[nodiscard]] uint64_t recorded_until(uint64_t ns) const {
        const size_t next = first_after(ns);
        return next < holes_.size() ? std::max(holes_[next].begin_ns, ns) : UINT64_MAX;
    }

    [[nodiscard]] uint64_t recorded_ns(uint64_t begin_ns, uint64_t end_ns) const {
        begin_ns = clip(begin_ns);
        end_ns = std::max(clip(end_ns), begin_ns);
        const uint64_t ns = end_ns - begin_ns;
        return holes_.empty() ? ns : ns - (in_holes_before(end_ns) - in_holes_before(begin_ns));
    }

    /// Calls `visit(begin_ns, end_ns, is_recorded)` for each part of the stretch in the window.
    template <class Visit>
    void split(uint64_t begin_ns, uint64_t end_ns, Visit visit) const {
        begin_ns = clip(begin_ns);
        end_ns = clip(end_ns);
        for (size_t next = first_after(begin_ns); begin_ns < end_ns;) {
            const bool in_hole = next < holes_.size() && holes_[next].begin_ns <= begin_ns;
            const uint64_t until_ns = std::min(end_ns, next == holes_.size() ? end_ns
                                                       : in_hole             ? holes_[next++].end_ns
                                                                 : holes_[next].begin_ns);
            visit(begin_ns, until_ns, !in_hole);
            begin_ns = until_ns;
        }
    }

private:
    void add(const Hole& hole) {
        if (hole.end_ns <= hole.begin_ns) return;
        if (holes_.empty() || holes_.back().end_ns < hole.begin_ns) return holes_.push_back(hole);
        if (hole.end_ns > holes_.back().end_ns)
            holes_.back() = {holes_.back().begin_ns, hole.end_ns, hole.ends_cleanly};
    }

    [[nodiscard]] uint64_t in_holes_before(uint64_t ns) const {
        const size_t next = first_after(ns);
        return before_ns_[next] +
               (next < holes_.size() ? ns - std::min(ns, holes_[next].begin_ns) : 0);
    }

    Stretch window_;
    std::vector<Hole> holes_;
    std::vector<uint64_t> before_ns_{0};  // in the holes before each index
};

}  // namespace keel::analysis
