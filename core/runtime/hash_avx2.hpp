#pragma once

#include <cstddef>
#include <cstdint>

namespace keel::runtime {

/// XXH3_64bits, in a quarter of the instructions. Call it only if `has_avx2()`.
uint64_t xxh3_with_avx2(const void* data, size_t bytes);

}  // namespace keel::runtime
