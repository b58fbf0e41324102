// What follows from all processes' trails together, for those who need more than the report's
// tables.
#pragma once

#include <analysis/partial_report.hpp>

namespace keel::analysis {

struct ClockCorrection {
    std::map<std::string, int64_t> offsets_ns;  ///< by host; empty if no message arrived too early
    uint64_t excess_ns = 0;  ///< by how much some still do, since the clocks drift
};

/// Moves each host's times by as little as it takes for no message to arrive before it was sent.
ClockCorrection correct_clocks(PartialReport& partial);

/// A process is named by its key. `ns` is the begin of the sending call, or the end of the
/// receiving.
struct CallPlace {
    const std::string& process;
    uint32_t tid;
    uint64_t ns;
};
void for_each_message(const PartialReport& partial,
                      const std::function<void(CallPlace sending, CallPlace receiving)>& visit);

enum class WaitKind : uint8_t {
    late_sender,
    late_receiver,
    collective,
    serialised,
    unmatched,
    set_up
};

/// A process's waits for other ranks come in the order of their ends, and may overlap.
using RankWaitVisitor =
    std::function<void(WaitKind kind, const std::string& process, trace::Stretch when)>;
void for_each_rank_wait(const PartialReport& partial, const RankWaitVisitor& visit);

/// From the end backwards. Neighbours that would read the same are one. The waits are found on the
/// way, and come first.
void for_each_path_step(const PartialReport& partial,
                        const std::function<void(const keel_path_step&)>& visit,
                        const RankWaitVisitor& visit_wait = {});

}  // namespace keel::analysis
