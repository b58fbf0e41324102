// The tables of path/tables.hpp, from all of a run's trails.
#pragma once

#include <analysis/links.hpp>

namespace keel::analysis {

void add_path_rows(PartialReport& partial, const Analysers& analysers);

}  // namespace keel::analysis
