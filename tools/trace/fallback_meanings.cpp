// This is the only place outside the plugins that knows their kinds.
#include "fallback_meanings.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <format/meanings.hpp>

namespace keel::trace {
namespace {

struct Fallback {
    const char* kind;  ///< a shell pattern
    keel_meaning meaning;
    std::vector<format::EnumeratorMeta> cases = {};
    const char* case_field = "";
    const char* name = nullptr;  ///< that the schema must have, if any
    bool needs_agent = false;    ///< unless it is an async span
};

/// The first that fits holds. One whose meaning needs another shape does not fit.
const Fallback fallbacks[] = {
    {"ompt.thread", KEEL_MEANING_LIFETIME, {{KEEL_MEANING_THREAD_WAIT, "worker"}}, "thread_type"},
    {.kind = "ompt.implicit_task", .meaning = KEEL_MEANING_LIFETIME, .name = "initial_task"},
    {"ompt.implicit_task", KEEL_MEANING_WORK},
    {"ompt.task", KEEL_MEANING_WORK},
    {"ompt.reduction", KEEL_MEANING_WORK},
    {"ompt.parallel", KEEL_MEANING_REGION, {{KEEL_MEANING_PLAIN, "true"}}, "internal"},
    {"ompt.sync_region_wait",
     KEEL_MEANING_THREAD_WAIT,
     {{KEEL_MEANING_TASK_WAIT, "task*"}},
     "kind"},
    {"ompt.mutex_acquire", KEEL_MEANING_LOCK_WAIT},
    {"mpi.api",
     KEEL_MEANING_COMMUNICATION,
     {{KEEL_MEANING_COMMUNICATION_SET_UP, "MPI_Init*"},
      {KEEL_MEANING_COMMUNICATION_SET_UP, "MPI_Finalize"},
      {KEEL_MEANING_COMMUNICATION_SET_UP, "MPI_Session_*"},
      {KEEL_MEANING_COMMUNICATION_SET_UP, "MPI_Abort"}}},
    {"hsa.api", KEEL_MEANING_CALL, {{KEEL_MEANING_CODE_LOAD, "hsa_executable_freeze"}}},
    {"marker.range", KEEL_MEANING_RANGE},
    {"marker.mark", KEEL_MEANING_MARK},
    {"recording.paused",
     KEEL_MEANING_PAUSE,
     {{KEEL_MEANING_PAUSE_ENDED_BY_PROGRAM, "program"},
      {KEEL_MEANING_PAUSE_ENDED_BY_PROGRAM, "range"}},
     "ended_by"},
    {.kind = "*.device",
     .meaning = KEEL_MEANING_GPU,
     .cases = {{KEEL_MEANING_PLAIN, "CPU *"}, {KEEL_MEANING_PLAIN, "hidden *"}},
     .needs_agent = true},
    {"*.api", KEEL_MEANING_CALL},
    {.kind = "*.dispatch", .meaning = KEEL_MEANING_KERNEL, .needs_agent = true},
    {.kind = "*.kernel", .meaning = KEEL_MEANING_KERNEL, .needs_agent = true},
    {.kind = "*.copy", .meaning = KEEL_MEANING_COPY, .needs_agent = true},
    {.kind = "*.memset", .meaning = KEEL_MEANING_FILL, .needs_agent = true},
    {.kind = "*.counter", .meaning = KEEL_MEANING_KERNEL_COUNTER, .needs_agent = true},
    {.kind = "*.allocate", .meaning = KEEL_MEANING_ALLOCATION, .needs_agent = true},
    {.kind = "*.free", .meaning = KEEL_MEANING_ALLOCATION, .needs_agent = true},
    {.kind = "*.scratch", .meaning = KEEL_MEANING_SCRATCH, .needs_agent = true},
};

}  // namespace

format::MeaningMeta fallback_meaning(const format::SchemaMeta& schema) {
    const bool has_agent =
        schema.shape == KEEL_SHAPE_ASYNC ||
        std::ranges::count(schema.fields, uint64_t{KEEL_ROLE_AGENT}, &format::FieldMeta::role) != 0;
    for (const Fallback& fallback : fallbacks)
        if (format::fits_shape(fallback.meaning, schema.shape) &&
            (has_agent || !fallback.needs_agent) &&
            (fallback.name == nullptr || schema.name == fallback.name) &&
            fnmatch(fallback.kind, schema.kind.c_str(), 0) == 0)
            return {schema.index, fallback.meaning, fallback.case_field, fallback.cases};
    return {schema.index, KEEL_MEANING_PLAIN};
}

bool describes_the_machine(std::string_view kind) { return kind == "agent.device"; }

std::vector<format::EnumeratorMeta> usual_cases(uint64_t meaning) {
    if (meaning == KEEL_MEANING_CALL)
        return {{KEEL_MEANING_GPU_WAIT, "*Synchronize*"}, {KEEL_MEANING_GPU_WAIT, "*signal_wait*"}};
    if (meaning != KEEL_MEANING_KERNEL) return {};
    // ncclDevKernel_AllReduce_Sum_f32_RING_LL, rccl_main_kernel, mscclKernel_Sum_half_LL. The name
    // of a template starts with its result type.
    std::vector<format::EnumeratorMeta> cases;
    for (const char* name : {"[nr]ccl*", "msccl*", "void [nr]ccl*", "void msccl*"})
        cases.push_back({KEEL_MEANING_COMMUNICATION, name});
    return cases;
}

}  // namespace keel::trace
