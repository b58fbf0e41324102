// The kernels with which ROCr and HIP copy and fill memory. The simulator does their work itself.
#pragma once

#include <string_view>

#include "queue.hpp"

namespace keel::gpusim {

/// Runs one of ROCr's blit kernels, which have no names.
Transfer run_blit(const void* arguments, uint32_t grid_size);

/// Runs a kernel behind hipMemset or hipMemcpy. Returns false if `name` is another kernel's.
bool run_hip_builtin(std::string_view name, const void* arguments);

}  // namespace keel::gpusim
