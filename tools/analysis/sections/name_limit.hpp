// Names that carry a step number would take memory without end, so the rest share one row.
#pragma once

#include <cstddef>

namespace keel::analysis {

inline constexpr size_t most_names_of_a_kind = 5000;
inline constexpr const char* other_names = "(all other names)";

}  // namespace keel::analysis
