// A trace's analysis, shared out among tasks.
#pragma once

#include <analysis/partial_report.hpp>

#include "mpi_tasks.hpp"

namespace keel::cli {

/// Each task analyses a part of the processes, with the reader that `open` gives it. Task 0 gets
/// the whole, or throws the first failure; the others get nothing.
std::optional<analysis::PartialReport> read_together(Tasks& tasks,
                                                     const analysis::Analysers& analysers,
                                                     const std::function<trace::Reader&()>& open);

}  // namespace keel::cli
