// What the ranks of a job that has not ended are waiting for.
#pragma once

#include "exchanges.hpp"

namespace keel::ranks {

/// At the end of each process. It also finishes `exchanges`.
void add_open_calls(Analysis analysis, Exchanges& exchanges);
/// Makes the table "blocked_ranks", and finds a cycle in it.
void find_hangs(Conclusion run);

}  // namespace keel::ranks
