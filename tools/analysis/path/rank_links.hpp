// Which rank ended each wait for other ranks.
#pragma once

#include <analysis/links.hpp>

#include "path/matching.hpp"
#include "path/traffic.hpp"

namespace keel::analysis {

/// A call that waits for several messages has one of these for each. Its times are on the run's
/// clock, and its texts are numbers in the store.
struct RankWait {
    uint64_t begin_ns;  ///< when the late rank came; if it is unmatched, when the wait was over
    uint64_t since_ns;  ///< when the wait began
    Position waiter;
    Position late;
    uint32_t line;
    uint32_t name;
    uint32_t late_line;  ///< of the call with which the late rank came
    uint32_t kind;       ///< WaitKind

    [[nodiscard]] bool is(WaitKind other) const { return kind == static_cast<uint32_t>(other); }
};

/// What the path needs of a RankWait.
struct RankLink {
    uint64_t begin_ns;
    uint64_t unknown_ns;  ///< how long the wait was if it is unmatched, and else 0
    Position waiter;
    Position late;
};
using RankLinks = PackedLog<RankLink, 4>;

/// Also calls `visit` for each wait, in the order of time.
RankLinks link_ranks(const RunTrails& run, Traffic& traffic,
                     const std::function<void(const RankWait&)>& visit);

}  // namespace keel::analysis
