// Random runs with OpenMP, MPI, GPUs, ranges and pauses, and what their states must be.
#pragma once

#include "script.hpp"

namespace script {

/// Every time in a generated run is a multiple of this.
inline constexpr uint64_t tick_ns = 100 * us;

/// The expected states are painted tick by tick as the run is made up, with none of the model's
/// code.
struct ExpectedStates {
    std::vector<keel_state> main_thread;
    std::map<uint64_t, std::vector<keel_state>> gpus;  ///< by agent; only those that were used
    std::vector<bool> is_recorded;                     ///< false also before the process begins
};

struct GeneratedRun {
    explicit GeneratedRun(unsigned seed);

    Run run;
    std::vector<ExpectedStates> painted;  ///< as run.processes
};

}  // namespace script
