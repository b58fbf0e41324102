// Findings from the tables "rank_waits" and "delays", which Keel makes by matching the ranks.
#pragma once

#include <keel/cpp/analysis.hpp>

namespace keel::ranks {

/// After the table of ranks is made.
void find_waits(Conclusion run);

}  // namespace keel::ranks
