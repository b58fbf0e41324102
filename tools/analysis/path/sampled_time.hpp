// Between two calls a thread's time is exact, and only its samples say which lines had it.
#pragma once

#include "path/run_trails.hpp"

namespace keel::analysis {

/// Its texts are numbers in the store.
struct Where {
    PathState state = PathState::computing;
    bool is_before = false;  ///< the line and the name are only those of what came next
    uint32_t line = 0;
    uint32_t name = 0;

    auto operator<=>(const Where&) const = default;
    friend size_t hash_value(const Where& where) {
        return (uint64_t{where.line} << 32 | where.name) * 31 +
               2 * static_cast<size_t>(where.state) + where.is_before;
    }
};

/// A Where in words.
struct Words {
    Words(const RunTrails& run, const Where& where)
        : state(where.state), location(run.text(where.line)), name(run.text(where.name)) {
        if (where.is_before && !location.empty()) name.clear();
        if (std::string& next = location.empty() ? name : location;
            where.is_before && !next.empty())
            next.insert(0, "before ");
    }

    auto operator<=>(const Words&) const = default;

    PathState state;
    std::string location;
    std::string name;
};

/// Stretches that are alike, as in that the same call follows them.
class SampledTime {
public:
    /// Samples may be missing for this long by chance.
    static constexpr uint64_t chance_ns = 50'000'000;

    /// `when` is on the trail's clock. Calls `visit(TrailSample, Where)` for each, from the last.
    template <class Visit>
    void add_samples(Trail& trail, ThreadTrail& thread, Stretch when, Visit visit) {
        if (thread.samples.is_empty()) return;
        thread.samples.find_last(
            thread.sample_cursor, when.begin_ns, when.end_ns, [&](const TrailSample& sample) {
                const Where where{static_cast<PathState>(sample.state), false,
                                  trail.text(sample.line), trail.text(sample.name)};
                weights_[where] += sample.weight_ns;
                visit(sample, where);
                return false;
            });
    }

    /// What a sample without a line of its own is taken for.
    static Where placed(const Where& sampled, const Where& unsampled) {
        return sampled.line != 0 || sampled.name != 0
                   ? sampled
                   : Where{sampled.state, unsampled.is_before, unsampled.line, unsampled.name};
    }

    /// Calls `visit(Words, ns)`, with times that add up to `ns`. `unsampled` gets what has no line.
    template <class Visit>
    void split(const RunTrails& run, const Where& unsampled, Visit visit) const {
        std::map<Words, uint64_t> parts;
        uint64_t all_ns = 0;
        for (const auto& [where, weight_ns] : weights_) {
            parts[Words(run, placed(where, unsampled))] += weight_ns;
            all_ns += weight_ns;
        }
        // A few samples do not speak for a long time in which the sampler was not there.
        if (all_ns == 0 || (2 * all_ns < ns && ns - all_ns > chance_ns)) {
            parts[Words(run, unsampled)] += ns - all_ns;
            all_ns = ns;
        }
        uint64_t so_far_ns = 0;
        uint64_t given_ns = 0;
        for (const auto& [words, weight_ns] : parts) {
            so_far_ns += weight_ns;
            const auto due_ns =
                static_cast<uint64_t>(__uint128_t{so_far_ns} * ns / std::max<uint64_t>(all_ns, 1));
            if (due_ns != given_ns) visit(words, due_ns - given_ns);
            given_ns = due_ns;
        }
    }

    uint64_t ns = 0;

private:
    std::map<Where, uint64_t> weights_;
};

}  // namespace keel::analysis
