// NVIDIA's profiling library, found when CUDA starts. The plugin never links it.
#pragma once

#include <cupti.h>

#include <string>

namespace keel::cuda_tracer {

#define KEEL_CUPTI_FUNCTIONS(X)               \
    X(cuptiGetVersion)                        \
    X(cuptiGetResultString)                   \
    X(cuptiSubscribe)                         \
    X(cuptiGetCallbackName)                   \
    X(cuptiEnableCallback)                    \
    X(cuptiGetStreamIdEx)                     \
    X(cuptiActivityRegisterTimestampCallback) \
    X(cuptiActivityRegisterCallbacks)         \
    X(cuptiActivityEnable)                    \
    X(cuptiActivityDisable)                   \
    X(cuptiActivityFlushAll)                  \
    X(cuptiActivityGetNextRecord)             \
    X(cuptiActivityGetNumDroppedRecords)

struct Cupti {
    /// Takes the copy that the program has loaded, else `library` if that is not empty, else the
    /// first that it finds. Throws if there is none, or if its records are of an unknown layout.
    explicit Cupti(const std::string& library);

    /// Throws, with CUPTI's name for the result, unless it is a success.
    void check(CUptiResult result, const char* action) const;

    uint32_t version = 0;

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member
#define KEEL_MEMBER(name) decltype(&::name) name = nullptr;
    KEEL_CUPTI_FUNCTIONS(KEEL_MEMBER)
#undef KEEL_MEMBER
};

}  // namespace keel::cuda_tracer
