#include <unistd.h>

#include <algorithm>
#include <base/numbers.hpp>
#include <base/read_file.hpp>
#include <base/text.hpp>
#include <config/job.hpp>
#include <config/settings.hpp>

namespace keel::config {
namespace {

/// -1 unless the whole value is a number of 32 bits: other programs have a RANK of their own.
int64_t number_in(const char* variable) {
    const auto number = base::parse_number<uint32_t>(environment(variable));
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

std::string process_file(const std::string& pid, const char* name) {
    return base::read_file("/proc/" + pid + "/" + name, SIZE_MAX).text;
}

/// Fields count from 1, as in proc(5); the second is a name that may hold anything.
std::string status_field(const std::string& pid, int number) {
    const std::string status = process_file(pid, "stat");
    size_t at = status.rfind(')');
    for (int i = 2; i < number && at != std::string::npos; ++i) at = status.find(' ', at + 1);
    if (at == std::string::npos) return {};
    return status.substr(at + 1, status.find(' ', at + 1) - at - 1);
}

bool has_variable(const std::string& pid, const std::string& variable) {
    return ('\0' + process_file(pid, "environ")).find('\0' + variable + '=') != std::string::npos;
}

/// Two pids on the way up from this process.
struct Origin {
    std::string rank_root;  ///< the furthest that has the variable
    std::string starter;    ///< its parent, which set the variable
};

/// Finds what started this host's ranks, by a variable that only ranks have. Wrapper scripts may
/// stand in between.
Origin origin_of(const std::string& variable) {
    constexpr int parent_field = 4;
    Origin origin{std::to_string(getpid()), std::to_string(getppid())};
    while (has_variable(origin.starter, variable))
        origin = {origin.starter, status_field(origin.starter, parent_field)};
    return origin;
}

std::string starter(const std::string& variable) { return origin_of(variable).starter; }

/// What the ranks of a launch have in common.
struct Launch {
    std::string text;
    bool is_unique = false;  ///< no other launch has the same

    void add(const Launch& more) {
        text += more.text.empty() ? "" : more.text + "\n";
        is_unique |= more.is_unique;
    }
};

Launch unique(const std::string& text) { return {text, !text.empty()}; }

Launch slurm_launch() {
    // An interactive shell is one step, whatever is launched from it.
    return environment("SLURM_PTY_PORT").empty() ? unique(slurm_step()) : Launch{slurm_step()};
}

Launch open_mpi_launch() {
    return unique(environment("PMIX_NAMESPACE") +
                  environment("OMPI_MCA_orte_precondition_transports"));
}

/// Each `flux run` is a job. An ID is unique in its instance, and the path names the instance.
Launch flux_launch() {
    return unique(environment("FLUX_JOB_ID_PATH") + environment("FLUX_JOB_ID"));
}

/// What the ranks of a launch over several hosts share, if it runs under a scheduler. A batch job
/// of PBS or LSF may hold many launches.
Launch scheduled_job() {
    Launch launch = flux_launch();
    launch.add(slurm_launch());
    if (!launch.text.empty()) return launch;
    for (const char* variable : {"PBS_JOBID", "LSB_JOBID", "LSB_JOBINDEX"})
        launch.add({environment(variable)});
    return launch;
}

Launch torchrun_launch() {
    Launch launch{"restart " + environment("TORCHELASTIC_RESTART_COUNT") + "\n"};
    if (number_in("LOCAL_WORLD_SIZE") == number_in("WORLD_SIZE") &&
        !environment("TORCHELASTIC_RUN_ID").empty()) {
        launch.add(unique(process_identity(starter("TORCHELASTIC_RUN_ID"))));
        return launch;
    }
    // Job scripts also set RANK and WORLD_SIZE by hand, under srun or mpirun.
    for (const char* variable : {"TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT"})
        launch.add({environment(variable)});
    launch.add(scheduled_job());
    launch.add(open_mpi_launch());
    return launch;
}

/// Each host's proxy of MPICH's mpiexec is told the host and port where that mpiexec listens.
std::string hydra_address(const std::string& proxy) {
    const std::string arguments = process_file(proxy, "cmdline");
    const std::string flag = std::string("--control-port") + '\0';
    const size_t at = arguments.find(flag);
    return at != std::string::npos ? arguments.c_str() + at + flag.size() : "";
}

Launch pmi_launch() {
    Launch launch = scheduled_job();
    launch.add(unique(environment("I_MPI_HYDRA_UUID")));
    launch.add(unique(environment("PALS_APID")));
    const std::string proxy = starter("MPI_LOCALNRANKS");
    const int64_t local_ranks = number_in("MPI_LOCALNRANKS");
    const bool on_one_host = local_ranks > 0 && local_ranks == number_in("PMI_SIZE");
    launch.add(unique(on_one_host ? process_identity(proxy) : hydra_address(proxy)));
    return launch;
}

/// PALS has no variable for the number of ranks. It is in the header of the file that describes the
/// application, which begins alike in versions 1 to 5. Gives 0 if the file is not of that form.
uint64_t pals_rank_count() {
    struct Array {
        size_t item_bytes;
        size_t offset_bytes;
        int count;
    };
    struct Header {
        int version;
        size_t file_bytes;
        Array network_profiles, commands, ranks;
    } header{};
    const std::string bytes = base::read_file(environment("PALS_APINFO"), sizeof header).text;
    if (bytes.copy(reinterpret_cast<char*>(&header), sizeof header) != sizeof header) return 0;
    const Array& ranks = header.ranks;
    const bool is_sound = header.version >= 1 && ranks.count > number_in("PALS_RANKID") &&
                          ranks.item_bytes != 0 && ranks.offset_bytes <= header.file_bytes &&
                          static_cast<size_t>(ranks.count) <=
                              (header.file_bytes - ranks.offset_bytes) / ranks.item_bytes;
    return is_sound ? static_cast<uint64_t>(ranks.count) : 0;
}

struct Launcher {
    const char* rank;
    const char* rank_count;
    Launch (*launch)();

    [[nodiscard]] bool applies() const {
        if (number_in(rank) < 0) return false;
        // A batch script and an interactive shell have a SLURM_PROCID, but are no rank of anything.
        return launch != slurm_launch || slurm_launch().is_unique;
    }

    [[nodiscard]] uint64_t count() const {
        if (const int64_t number = number_in(rank_count); number > 0)
            return static_cast<uint64_t>(number);
        return number_in("PALS_RANKID") == number_in(rank) ? pals_rank_count() : 0;
    }
};

constexpr Launcher torchrun{"RANK", "WORLD_SIZE", torchrun_launch};

// The innermost first: mpirun often runs inside a Slurm step or a Flux job.
constexpr Launcher launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", open_mpi_launch},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", pmi_launch},
    {"PMI_RANK", "PMI_SIZE", pmi_launch},
    {"PMI_ID", "PMI_SIZE", pmi_launch},  // Hydra with -pmi-port
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", flux_launch},
    {"PALS_RANKID", "PALS_NRANKS", pmi_launch},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", slurm_launch},
    {"PMIX_RANK", "PMIX_SIZE", open_mpi_launch},
};

/// Whether RANK was set by something that `outer` started. Else it is left over from a job script
/// or a container, and may be the same in every process.
bool torchrun_is_inside(const Launcher& outer) {
    const bool is_elastic = !environment("TORCHELASTIC_RUN_ID").empty();
    if (has_variable(starter(outer.rank), is_elastic ? "TORCHELASTIC_RUN_ID" : torchrun.rank))
        return false;
    if (is_elastic || outer.count() == 1) return true;
    // A script that only copies the launcher's rank into RANK makes no more ranks.
    return torchrun.count() > outer.count() && has_variable(starter(torchrun.rank), outer.rank);
}

/// Null if this process has no rank.
const Launcher* innermost_launcher() {
    // What MPI_Comm_spawn starts is numbered from 0 again, and is no rank of the job.
    if (!environment("OMPI_PARENT_PORT").empty() || number_in("PMI_SPAWNED") > 0) return nullptr;
    const Launcher* found = std::ranges::find_if(launchers, &Launcher::applies);
    if (found == std::end(launchers)) found = nullptr;
    // RANK is too common a name to trust alone.
    const bool has_torchrun = torchrun.applies() && number_in(torchrun.rank_count) > 0;
    return has_torchrun && (found == nullptr || torchrun_is_inside(*found)) ? &torchrun : found;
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

std::string process_identity(const std::string& pid) {
    constexpr int start_time_field = 22;
    return pid + "@" + status_field(pid, start_time_field);
}

bool is_one_of_several_tasks() {
    constexpr int parent_field = 4;
    const Launcher* launcher = innermost_launcher();
    if (launcher == nullptr || launcher == &torchrun || launcher->count() < 2 ||
        number_in("OMPI_NUM_APP_CTX") > 1)
        return false;
    const Origin origin = origin_of(launcher->rank);
    if (origin.rank_root != std::to_string(getpid())) return false;

    // A script may have ended with an exec of this program. Then a shell has named it in "_", or
    // the launcher was given another command.
    const std::string arguments = process_file("self", "cmdline");
    const std::string_view name = base::base_name(arguments.c_str());
    const std::string command = environment("OMPI_COMMAND");
    if (base::base_name(environment("_")) == name ||
        (!command.empty() && base::base_name(command) != name))
        return false;
    const std::string above = process_file(status_field(origin.starter, parent_field), "cmdline");
    return !base::base_name(above.c_str()).starts_with("mpi") ||
           above.ends_with(arguments.substr(arguments.find('\0')));
}

Job current_job() {
    const Launcher* launcher = innermost_launcher();
    if (launcher == nullptr) return {};
    Job job{.rank = number_in(launcher->rank), .rank_count = launcher->count()};
    if (job.rank_count == 1) return job;
    const Launch launch = launcher->launch();
    job.launch_id = launch.text.empty() ? "" : digest(launch.text);
    job.launch_is_unique = launch.is_unique;
    job.first_run =
        launch.is_unique ? job.launch_id : digest(launch.text + std::to_string(job.rank_count));
    if (!launch.is_unique) {
        const Origin origin = origin_of(launcher->rank);
        job.rank_root = process_identity(origin.rank_root);
        job.starter = process_identity(origin.starter);
    }
    return job;
}

}  // namespace keel::config
