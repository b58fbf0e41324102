// What a fuzzing harness is written with.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>

/// Takes any bytes, and returns 0. It aborts if they break a rule.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace fuzz {

inline void require(bool holds, const char* rule) {
    if (holds) return;
    fprintf(stderr, "broken: %s\n", rule);
    abort();
}

}  // namespace fuzz
