// This file is compiled for AVX2. It must include no header with inline functions that other files
// use too, or the linker might give them these copies.
#include "hash_avx2.hpp"

#define XXH_INLINE_ALL
#define XXH_NO_PREFETCH  // the processor follows a chunk by itself
#include <xxhash.h>

namespace keel::runtime {

uint64_t xxh3_with_avx2(const void* data, size_t bytes) { return XXH3_64bits(data, bytes); }

}  // namespace keel::runtime
