// The parts of the report that any plugin's events get, by their meanings. Each parts/NAME.cpp is
// an analyser like a plugin's, which may also read the model. Its code is in the namespace
// keel::parts::NAME, since all parts are compiled as one file. It ends with KEEL_PART_OF_REPORT,
// and the build finds it.
#pragma once

#include <fmt/format.h>

#include "model/session.hpp"

#define KEEL_PART_OF_REPORT(name, Class, flags)                   \
    namespace keel::analysis {                                    \
    extern const keel_analyser name##_part;                       \
    constexpr keel_analyser name##_part =                         \
        analyser<parts::name::Class>(parts::name::tables, flags); \
    }

namespace keel::parts {

using analysis::model_of;
using analysis::ProcessModel;

/// For a part that only reads the model.
struct WithoutEvents {
    static uint32_t wants(const keel_schema& /*schema*/) { return 0; }
    void on_event(const keel_event& /*event*/, const keel_moment& /*moment*/) {}
};

/// "rank 3" or "pid 1234"
inline std::string label_of(const keel_process& process) {
    return process.rank >= 0 ? fmt::format("rank {}", process.rank)
                             : fmt::format("pid {}", process.pid);
}

inline Cell unless_empty(const char* text) {
    return text != nullptr && *text != '\0' ? Cell(text) : Cell();
}

/// The host is the agent of the copies that it makes by itself.
inline bool is_real_gpu(Analysis analysis, const analysis::Gpu& gpu) {
    return gpu.agent != KEEL_NONE &&
           (gpu.runs_kernels ||
            !std::string_view(analysis.agent_name(gpu.agent)).starts_with("CPU"));
}

/// When two findings claim the same time, the one with the higher precedence gets it, so the more
/// specific causes have the higher values. Hot functions and lines that block have 0.
enum Precedence : int32_t {
    shared_core = 6,
    kernels_of_line = 8,
    launch_bound = 38,
    idle = 40,
    frequent_allocation = 41,
    frequent_waits = 42,
    pageable_copy = 44,
    exposed_copy = 45,
    repeated_copy = 50,
    own_threads_share_cores = 75,
    set_up = 90
};

}  // namespace keel::parts
