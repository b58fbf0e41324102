// The facts of a run: its length, its processes, and whether its trace is whole.
#pragma once

#include <analysis/links.hpp>
#include <analysis/report.hpp>

namespace keel::analysis {

/// A report with everything that needs no analyser.
Report describe_run(const PartialReport& partial, const ClockCorrection& clocks);

}  // namespace keel::analysis
