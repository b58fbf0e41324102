// The trails of a whole run.
#pragma once

#include "path/trail.hpp"

namespace keel::analysis {

/// A track of one of the run's trails.
struct Position {
    uint32_t process = 0;
    uint32_t track = 0;

    bool operator==(const Position&) const = default;
};

struct RunTrails {
    explicit RunTrails(const PartialReport& partial)
        : all(partial.trails), recorded(partial.recorded()) {
        for (const ProcessFacts& process : partial.processes)
            rank_count =
                std::max({rank_count, process.rank_count, static_cast<uint64_t>(process.rank + 1)});
    }

    Trail& operator[](uint32_t process) const { return *all[process]; }
    /// There must be a trail.
    [[nodiscard]] TrailStore& store() const { return *all[0]->store; }
    /// Texts are compared as texts wherever their order shows, since their numbers are by chance.
    [[nodiscard]] const std::string& text(uint32_t number) const { return store().text(number); }

    [[nodiscard]] uint64_t recorded_ns(uint64_t begin_ns, uint64_t end_ns) const {
        if (recorded.size() != 1) return overlap_of(recorded, {begin_ns, end_ns});
        begin_ns = std::max(begin_ns, recorded[0].begin_ns);
        return std::max(std::min(end_ns, recorded[0].end_ns), begin_ns) - begin_ns;
    }

    const std::vector<std::shared_ptr<Trail>>& all;
    std::vector<Stretch> recorded;  ///< by any process, within the window
    uint64_t rank_count = 0;
};

}  // namespace keel::analysis
