// Finds the other sides of each message and collective.
#pragma once

#include "path/run_trails.hpp"

namespace keel::analysis {

/// Its times are on the run's clock. It repeats what is needed of its trail, since thousands of
/// trails do not stay in the cache.
struct Side : Exchange {
    uint32_t process;
    int32_t rank;
    uint32_t posting_text;  ///< these three are the store's numbers for its lines and its name
    uint32_t waiting_text;
    uint32_t name_text;
    bool follows_hole;  ///< its process has not recorded all that came before

    [[nodiscard]] bool is_kernel() const { return (posting_track & stream_bit) != 0; }
};

/// Each side is in exactly one call.
class MatchVisitor {
public:
    virtual ~MatchVisitor() = default;
    virtual void on_message(const Side& send, const Side& receive) = 0;
    virtual void on_collective(std::span<const Side> /*members*/) {}
    virtual void on_unmatched(const Side& /*side*/) {}
};

/// Unless `clocks_agree`, times on different hosts say nothing about which sides belong together.
void match(const RunTrails& run, MatchVisitor& visitor, bool clocks_agree);

}  // namespace keel::analysis
