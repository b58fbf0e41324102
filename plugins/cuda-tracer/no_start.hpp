// Why CUDA gave no GPU to a program that has its runtime. Each gives an empty text if it has
// nothing to say.
#pragma once

#include <string>

namespace keel::cuda_tracer {

/// For the keel command. nvcc links the runtime statically, which leaves no trace among the
/// program's libraries, so this reads its file.
std::string missing_driver_for(const char* program);

/// At the exit of a process whose driver never loaded Keel.
std::string missing_driver();

/// In a process that has called cuInit, before the driver shuts down.
std::string start_failure();

}  // namespace keel::cuda_tracer
