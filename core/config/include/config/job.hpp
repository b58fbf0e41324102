// What a job launcher (mpirun, srun, torchrun) tells a process about its place in the job.
#pragma once

#include <cstdint>
#include <string>

namespace keel::config {

struct Job {
    int64_t rank = -1;        ///< -1 without a launcher
    uint64_t rank_count = 0;  ///< 0 if the launcher does not say
    /// The same in every rank of one launch. Empty unless there are several ranks and the launcher
    /// gives them something in common.
    std::string launch_id;
    /// False if another launch may have the same `launch_id`, as two in one PBS job do.
    bool launch_is_unique = false;
    /// The ID of the first run that these ranks try to meet in. Empty unless there are several.
    std::string first_run;

    // Only where the launch is not unique. Each is a process_identity on this host.
    std::string rank_root;  ///< the first process of this rank, such as a wrapper script
    std::string starter;    ///< its parent
};

Job current_job();

/// Whether an MPI launcher or a scheduler started this very program, and no script, as each of
/// several tasks.
bool is_one_of_several_tasks();

/// "PID@START": pids come round again, but not with the same start time.
std::string process_identity(const std::string& pid);

}  // namespace keel::config
