// How each process ended, what it lost, and so whether the trace is complete.
#pragma once

#include <analysis/report.hpp>

namespace keel::analysis {

/// `summaries` has one entry for each process of `trace`. With `all_ranks`, none was left out on
/// purpose, so one that is missing is a gap.
void add_health(Report& report, const keel_trace& trace,
                const std::vector<trace::ProcessSummary>& summaries, bool all_ranks);

}  // namespace keel::analysis
