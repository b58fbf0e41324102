// From a compiler's name for a function to the programmer's.
#pragma once

#include <string>
#include <string_view>

namespace keel::trace {

/// Demangles C++ and Fortran, and drops parameters and the suffix of an outlined or cloned body:
/// "_ZN4Grid5relaxEd.omp_outlined" is "Grid::relax". Empty for a body that is not named after its
/// function.
std::string source_name(std::string_view symbol, bool is_fortran);

}  // namespace keel::trace
