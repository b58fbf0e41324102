// Kokkos labels a loop that has no label with its functor's type, in many builds a mangled one.
#pragma once

#include <keel/ext/process.h>

namespace keel::kokkos {

/// The label, demangled if it is a type. The first call for a type is slow. What it returns is
/// `label` itself, or lasts for good.
const char* readable(const char* label, const keel_process_service& process);

}  // namespace keel::kokkos
