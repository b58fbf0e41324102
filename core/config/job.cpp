#include <unistd.h>

#include <config/job.hpp>
#include <config/settings.hpp>
#include <support/numbers.hpp>
#include <support/read_file.hpp>

namespace keel::config {
namespace {

/// -1 unless the whole value is a number of 32 bits: other programs have a RANK of their own.
int64_t number_in(const char* variable) {
    const auto number = support::parse_number<uint32_t>(environment(variable));
    return number ? int64_t{*number} : -1;
}

/// Slurm numbers an allocation's own shell and batch script as steps from here up.
constexpr int64_t first_special_step = 0xfffffff0;

std::string slurm_step() {
    const int64_t step = number_in("SLURM_STEP_ID");
    if (step < 0 || step >= first_special_step) return {};
    return environment("SLURM_CLUSTER_NAME") + " " + environment("SLURM_JOB_ID") + "." +
           std::to_string(step) + " " + environment("SLURM_RESTART_COUNT");
}

std::string open_mpi_launch() {
    return environment("PMIX_NAMESPACE") + environment("OMPI_MCA_orte_precondition_transports");
}

std::string process_file(const std::string& pid, const char* name) {
    return support::read_file("/proc/" + pid + "/" + name, SIZE_MAX).text;
}

/// Fields count from 1, as in proc(5); the second is a name that may hold anything.
std::string status_field(const std::string& pid, int number) {
    const std::string status = process_file(pid, "stat");
    size_t at = status.rfind(')');
    for (int i = 2; i < number && at != std::string::npos; ++i) at = status.find(' ', at + 1);
    if (at == std::string::npos) return {};
    return status.substr(at + 1, status.find(' ', at + 1) - at - 1);
}

/// The pid of what started this host's ranks: the nearest ancestor without a variable that only
/// ranks have, since wrapper scripts may stand in between.
std::string starter(const std::string& variable) {
    constexpr int parent_field = 4;
    std::string pid = std::to_string(getppid());
    while (('\0' + process_file(pid, "environ")).find('\0' + variable + '=') != std::string::npos)
        pid = status_field(pid, parent_field);
    return pid;
}

/// For launchers that name no launch. Pids come round again, but not with the same start time.
std::string identity_of(const std::string& pid) {
    constexpr int start_time_field = 22;
    return pid + " " + status_field(pid, start_time_field);
}

/// What the ranks of a launch over several hosts share, if it runs under a scheduler.
std::string scheduled_job() {
    const std::string step = slurm_step();
    return !step.empty() ? step : environment("PBS_JOBID") + environment("LSB_JOBID");
}

std::string torchrun_launch() {
    const std::string restart = " " + environment("TORCHELASTIC_RESTART_COUNT");
    if (number_in("LOCAL_WORLD_SIZE") == number_in("WORLD_SIZE") &&
        !environment("TORCHELASTIC_RUN_ID").empty())
        return identity_of(starter("TORCHELASTIC_RUN_ID")) + restart;
    // Job scripts also set RANK and WORLD_SIZE by hand, under srun or mpirun.
    return environment("TORCHELASTIC_RUN_ID") + " " + environment("MASTER_ADDR") + ":" +
           environment("MASTER_PORT") + restart + " " + scheduled_job() + open_mpi_launch();
}

/// Each host's proxy of MPICH's mpiexec is told the host and port where that mpiexec listens.
std::string hydra_address(const std::string& proxy) {
    const std::string arguments = process_file(proxy, "cmdline");
    const std::string flag = std::string("--control-port") + '\0';
    const size_t at = arguments.find(flag);
    return at != std::string::npos ? arguments.c_str() + at + flag.size() : "";
}

std::string pmi_launch() {
    const std::string proxy = starter("MPI_LOCALNRANKS");
    const int64_t local_ranks = number_in("MPI_LOCALNRANKS");
    if (local_ranks > 0 && local_ranks == number_in("PMI_SIZE")) return identity_of(proxy);
    return environment("PALS_APID") + scheduled_job() + hydra_address(proxy);
}

struct Launcher {
    const char* rank;
    const char* rank_count;
    std::string (*launch)();
};

// The innermost first: torchrun and mpirun often run inside a Slurm step.
constexpr Launcher launchers[] = {
    {"RANK", "WORLD_SIZE", torchrun_launch},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", open_mpi_launch},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", pmi_launch},
    {"PMI_RANK", "PMI_SIZE", pmi_launch},
    {"PALS_RANKID", "PALS_NRANKS", pmi_launch},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", slurm_step},
    {"PMIX_RANK", "PMIX_SIZE", open_mpi_launch},
};

bool applies(const Launcher& launcher) {
    if (number_in(launcher.rank) < 0) return false;
    if (launcher.launch == torchrun_launch) return number_in(launcher.rank_count) > 0;
    // A batch script and an interactive shell have a SLURM_PROCID, but are no rank of anything.
    return launcher.launch != slurm_step ||
           (!slurm_step().empty() && environment("SLURM_PTY_PORT").empty());
}

std::string digest(const std::string& text) {
    uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
    for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
    std::string digits(8, '0');
    std::to_chars(digits.data(), digits.data() + digits.size(),
                  static_cast<uint32_t>(hash ^ hash >> 32), 16);
    return digits;
}

}  // namespace

Job current_job() {
    for (const Launcher& launcher : launchers) {
        if (!applies(launcher)) continue;
        Job job{number_in(launcher.rank),
                static_cast<uint64_t>(std::max<int64_t>(number_in(launcher.rank_count), 0)),
                {}};
        if (const std::string launch = job.rank_count != 1 ? launcher.launch() : "";
            !launch.empty())
            job.launch_id = digest(launch);
        return job;
    }
    return {};
}

}  // namespace keel::config
