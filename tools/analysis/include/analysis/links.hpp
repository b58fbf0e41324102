// What follows from all processes' trails together, for those who need more than the report's
// tables.
#pragma once

#include <analysis/share.hpp>

namespace keel::analysis {

struct ClockCorrection {
    std::map<std::string, int64_t> offsets_ns;  ///< by host; empty if no message arrived too early
    uint64_t excess_ns = 0;  ///< by how much some still do, since the clocks drift
};

/// Moves each host's times by as little as it takes for no message to arrive before it was sent.
ClockCorrection correct_clocks(Share& share);

/// A process is named by its key. `ns` is the begin of the sending call, or the end of the
/// receiving.
struct CallPlace {
    const std::string& process;
    uint32_t tid;
    uint64_t ns;
};
void for_each_message(const Share& share,
                      const std::function<void(CallPlace sending, CallPlace receiving)>& visit);

/// From the end backwards. Neighbours that would read the same are one.
void for_each_path_step(const Share& share,
                        const std::function<void(const keel_path_step&)>& visit);

}  // namespace keel::analysis
