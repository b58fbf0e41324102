// Page faults, migrations, queue evictions and unmaps, from the kernel driver's event streams.
#include <keel/ext/hooks.h>
#include <keel/ext/late_start.h>
#include <pthread.h>

#include <base/agents.hpp>
#include <support/hsa_hook.hpp>
#include <support/slow_steps.hpp>

#include "doctor.hpp"
#include "driver.hpp"
#include "reader.hpp"

namespace keel::kfd {
namespace {

class Plugin {
public:
    explicit Plugin(Host host) : host_(host), slow_(host) {
        host.service<keel_hooks>(KEEL_HOOKS_SERVICE)
            ->claim_hsa([](void* /*api_table*/) { instance<Plugin>->runtime_started(); },
                        [] { instance<Plugin>->runtime_stops(); });
        pthread_atfork(nullptr, nullptr, [] { instance<Plugin>->forked(); });
    }

    /// Also runs when the runtime shuts down, so that our threads never outlive its own.
    void stop() {
        Reader* reader = reader_.exchange(nullptr);
        if (reader_pid_ == getpid()) delete reader;  // _Fork and clone run no fork handler
    }

private:
    void runtime_started() {
        slow_.run([this] {
            stop();
            if (const char* failure = failure_of([this] { start_reader(); }))
                host_.note(std::string("no paging is recorded: ") + failure);
        });
    }

    void runtime_stops() {
        slow_.run([this] { stop(); });
    }

    void forked() {
        const int program_errno = errno;
        if (Reader* reader = reader_.exchange(nullptr)) reader->close_descriptors();
        errno = program_errno;
    }

    void start_reader() {
        const Driver driver;
        if (!driver.reports_paging())
            host_.note("KFD " + driver.version() +
                       " reports no page faults or migrations; they need Linux 6.0 or later");
        const bool all_processes = wants_all_processes();
        Machine machine{.host_agent = KEEL_NONE,
                        .page_bytes = static_cast<uint64_t>(sysconf(_SC_PAGESIZE))};
        if (all_processes) machine.own_pid = static_cast<uint32_t>(getpid());

        std::vector<Descriptor> streams;
        const auto& agents = *host_.service<keel_agents>(KEEL_AGENTS_SERVICE);
        for (const keel_agent* agent : base::query_agents(agents).agents) {
            if (agent->type == KEEL_AGENT_CPU)
                machine.host_agent = std::min(machine.host_agent, agent->id);
            if (!is_gpu_id(agent->gpu_id)) continue;
            const auto gpu_id = static_cast<uint32_t>(agent->gpu_id);
            try {
                streams.push_back(driver.open_stream(gpu_id, all_processes));
                machine.gpus.push_back({gpu_id, agent->id});
            } catch (const std::system_error& error) {
                host_.note(std::string("no paging is recorded on ") + agent->label + ": " +
                           error.what());
            }
        }
        if (streams.empty()) return;
        reader_pid_ = getpid();
        reader_ = new Reader(host_, std::move(machine), std::move(streams));
    }

    [[nodiscard]] bool wants_all_processes() const {
        if (host_.option("all_processes").integer == 0) return false;
        if (may_read_all_processes()) return true;
        host_.note("all_processes needs CAP_SYS_ADMIN; only this process's paging is recorded");
        return false;
    }

    Host host_;
    support::SlowSteps slow_;
    std::atomic<Reader*> reader_ = nullptr;
    std::atomic<pid_t> reader_pid_ = 0;
};

constexpr keel_option options[] = {
    option("all_processes", KEEL_OPTION_BOOL, "false",
           "Also record the paging of other processes on these GPUs; needs CAP_SYS_ADMIN"),
};
constexpr keel_late_start late_start{sizeof(keel_late_start), "hsa_init"};
constexpr keel_service provides[] = {
    {KEEL_DOCTOR_SERVICE, &doctor}, {KEEL_LATE_START_SERVICE, &late_start}, {}};
constexpr const char* needs[] = {KEEL_HOOKS_SERVICE, KEEL_AGENTS_SERVICE, nullptr};

}  // namespace
}  // namespace keel::kfd

KEEL_PLUGIN(keel::describe<keel::kfd::Plugin>({
    .name = "kfd-uvm",
    .version = KEEL_VERSION,
    .help = "GPU page faults, page migrations, queue evictions and unmaps",
    .prefix = "kfd",
    .flags = KEEL_PLUGIN_DEFAULT | KEEL_PLUGIN_STOP_LAST,
    .options = keel::kfd::options,
    .events = keel::kfd::all_events,
    .provides = keel::kfd::provides,
    .needs = keel::kfd::needs,
    .environment = keel::support::hsa_hook_variables,
}))
