// What a job launcher (mpirun, srun, torchrun) tells a process about its place in the job.
#pragma once

#include <cstdint>
#include <string>

namespace keel::config {

struct Job {
    int64_t rank = -1;        ///< -1 without a launcher
    uint64_t rank_count = 0;  ///< 0 if the launcher does not say
    /// The same in every rank of one launch, and in no other launch. Empty unless there are
    /// several ranks and the launcher gives the means to tell.
    std::string launch_id;
};

Job current_job();

}  // namespace keel::config
