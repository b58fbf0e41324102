// Adds up the waits for other ranks, by the line that waits and by the code that was late.
//
// All of a call's wait goes to the rank that came last. What that rank itself spent waiting goes
// to the rank that it waited for, so a delay that is passed along is charged where it began.
#pragma once

#include "path/rank_links.hpp"
#include "path/sampled_time.hpp"

namespace keel::analysis {

class RankWaits {
public:
    explicit RankWaits(const RunTrails& run) : run_(run), main_threads_(run.all.size()) {
        for (const auto& trail : run.all) ranks_.push_back(trail->rank);
    }

    /// In the order of time.
    void add(const RankWait& wait);
    void add_rows(const PartTables& rows);

private:
    using ByRank = boost::unordered_flat_map<int64_t, uint64_t>;

    /// The late ranks' time before one of their calls.
    struct Delay {
        SampledTime time;
        ByRank ranks;
    };
    /// The waits of one kind, at one line.
    struct Cause {
        uint64_t count = 0;
        uint64_t ns = 0;
        uint64_t serial_ns = 0;
        ByRank waiting_ranks;
        std::map<uint32_t, Delay> delays;  ///< by the line of that call
    };
    /// A track's latest wait, which a later arrival may still lengthen.
    struct Latest {
        RankWait wait{};
        bool is_pending = false;
        bool is_serial = false;
        uint64_t passed_on_ns = 0;  ///< for so long, the late rank waited too
        RankWait origin{};          ///< the wait with which that delay began
        uint64_t work_ns = 0;       ///< the longest work in the chain of ranks that it waited for
        uint64_t counted_until_ns = 0;
    };

    Latest& latest_of(Position position);
    [[nodiscard]] bool is_communicating(Position position, uint64_t ns) const;
    bool follow_chain(Latest& own, const RankWait& wait);
    void count(Latest& latest);
    void add_delay(Cause& cause, const RankWait& wait, uint64_t ns);

    const RunTrails& run_;
    std::vector<int64_t> ranks_;        // by process
    std::vector<Latest> main_threads_;  // by process
    std::map<std::pair<uint32_t, uint32_t>, Latest> other_tracks_;
    std::map<std::array<uint32_t, 3>, Cause> causes_;  // by kind, line and name
};

}  // namespace keel::analysis
