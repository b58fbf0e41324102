// The breakdown, as the report and the summary open with it.
#pragma once

#include <analysis/report.hpp>

namespace keel::analysis {

/// At most `most_rows` rows, and one for the rest. Empty if the run has no path.
std::string breakdown_text(const Report& report, size_t width, size_t most_rows);

}  // namespace keel::analysis
