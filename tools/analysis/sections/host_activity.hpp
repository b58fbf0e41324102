// What a thread was doing at any moment, built from its spans in the order in which they ended.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace keel::analysis {

/// Stretches of time that do not overlap, each with a label that is not 0.
class Layer {
public:
    /// The new span hides those inside it.
    void cover(uint64_t begin_ns, uint64_t end_ns, uint32_t label) {
        stretches_.erase(first_after(begin_ns), stretches_.end());
        stretches_.push_back({begin_ns, end_ns, label});
    }

    /// The new span shows only between those inside it.
    void fill(uint64_t begin_ns, uint64_t end_ns, uint32_t label) {
        inner_.clear();
        walk(begin_ns, end_ns, [&](uint64_t from_ns, uint64_t to_ns, uint32_t found) {
            inner_.push_back({from_ns, to_ns, found != 0 ? found : label});
        });
        stretches_.erase(first_after(begin_ns), stretches_.end());
        stretches_.insert(stretches_.end(), inner_.begin(), inner_.end());
    }

    /// Calls `visit(from_ns, to_ns, label)` for each part of the interval; 0 labels a hole.
    template <class Visit>
    void walk(uint64_t begin_ns, uint64_t end_ns, Visit visit) const {
        for (auto next = first_after(begin_ns); begin_ns < end_ns;) {
            const bool inside = next != stretches_.end() && next->begin_ns <= begin_ns;
            const uint64_t until_ns = std::min(end_ns, next == stretches_.end() ? end_ns
                                                       : inside                 ? next->end_ns
                                                                                : next->begin_ns);
            if (until_ns > begin_ns) visit(begin_ns, until_ns, inside ? next->label : 0);
            begin_ns = std::max(begin_ns, until_ns);
            if (inside) ++next;
        }
    }

    [[nodiscard]] uint32_t at(uint64_t ns) const {
        const auto found = first_after(ns);
        return found != stretches_.end() && found->begin_ns <= ns ? found->label : 0;
    }
    [[nodiscard]] size_t size() const { return stretches_.size(); }
    void forget_older_half() {
        stretches_.erase(stretches_.begin(), stretches_.begin() + std::ssize(stretches_) / 2);
    }

private:
    struct Stretch {
        uint64_t begin_ns;
        uint64_t end_ns;
        uint32_t label;
    };

    /// The first that ends after `ns`.
    [[nodiscard]] std::vector<Stretch>::const_iterator first_after(uint64_t ns) const {
        if (stretches_.empty() || stretches_.back().end_ns <= ns) return stretches_.end();
        return std::ranges::upper_bound(stretches_, ns, {}, &Stretch::end_ns);
    }

    std::vector<Stretch> stretches_;
    std::vector<Stretch> inner_;
};

}  // namespace keel::analysis
