// The critical path. It is walked back from the end of the run: along a thread or a stream until
// that has to wait, and then along whatever ended the wait.
#pragma once

#include "path/breakdown.hpp"
#include "path/rank_links.hpp"

namespace keel::analysis {

/// Is told of each stretch of the path, from the last to the first. It may be empty.
using PathListener = std::function<void(Stretch, Position, const Where&)>;

/// Each recorded moment of the run is added to `breakdown` exactly once.
void walk_path(const RunTrails& run, RankLinks& links, Breakdown& breakdown,
               const PathListener& listener);

}  // namespace keel::analysis
