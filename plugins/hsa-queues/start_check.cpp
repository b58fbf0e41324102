#include "start_check.hpp"

#include <keel/loaded.h>

#include <algorithm>
#include <base/agents.hpp>
#include <filesystem>

#include "doctor.hpp"

namespace keel::hsa_queues {
namespace {

bool is_loaded(const char* function) {
    return keel_find_function(function, nullptr).function != nullptr;
}

/// Nothing here may open or call the runtime's library, whose destructors have run by the exit. A
/// dlopen would run its constructors again, and after a failed start its functions read freed
/// memory.
bool may_use_runtime() {
    // OpenMP offload opens the runtime by itself and closes it again, whichever GPUs it is meant
    // for.
    return is_loaded("hsa_init") ||
           (is_loaded("__tgt_register_lib") && access("/dev/nvidiactl", F_OK) != 0);
}

/// The driver keeps this folder from the first attempt to start until the process ends. It names it
/// by the host's process ID, which differs from getpid() inside a container.
bool driver_was_opened() {
    return access(("/sys/class/kfd/kfd/proc/" + std::to_string(getpid())).c_str(), F_OK) == 0;
}

/// True while the runtime is running. Unlike driver_was_opened, this also works in a container.
bool driver_is_open() {
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored))
        if (std::filesystem::read_symlink(entry, ignored) == "/dev/kfd") return true;
    return false;
}

/// Whether any runtime that starts in this environment calls Keel.
bool hook_is_offered() {
    const char* tools = getenv("HSA_TOOLS_LIB");
    return tools != nullptr && strstr(tools, "libkeel") != nullptr &&
           getenv(tool_switch_name) != nullptr && !tool_switch_is_off();
}

// Each of the next four returns a cause, or nothing if all is well.

/// It does not open the device, since the driver would then take this process for one of its users.
std::string device_fault(const std::string& path) {
    if (access(path.c_str(), R_OK | W_OK) == 0) return {};
    return path + " cannot be opened (" + strerror(errno) + ")";
}

std::string hidden_by(const char* variable) {
    const char* value = getenv(variable);
    return value != nullptr ? std::string(variable) + "=\"" + value + "\" selects none" : "";
}

std::string why_hsa_has_no_gpu(std::span<const keel_agent* const> agents) {
    std::string render_fault;
    bool has_gpu = false;
    for (const keel_agent* agent : agents) {
        if (agent->type == KEEL_AGENT_CPU && agent->simd_count == 0) continue;
        has_gpu = true;
        if (agent->drm_render_minor == KEEL_NONE) continue;
        const std::string fault =
            device_fault("/dev/dri/renderD" + std::to_string(agent->drm_render_minor));
        if (agent->hsa_device != KEEL_NONE) return fault;
        if (render_fault.empty()) render_fault = fault;
    }
    if (!has_gpu) return "the driver lists no GPU that this process may use";
    if (std::string hidden = hidden_by("ROCR_VISIBLE_DEVICES"); !hidden.empty()) return hidden;
    return !render_fault.empty() ? render_fault : "this process may use none of the driver's GPUs";
}

std::string why_hip_has_no_gpu(std::span<const keel_agent* const> agents) {
    if (!is_loaded("hipApiName") ||
        std::ranges::any_of(agents, [](const keel_agent* a) { return a->hip_device != KEEL_NONE; }))
        return {};
    const std::string hidden = hidden_by("HIP_VISIBLE_DEVICES");
    return !hidden.empty() ? hidden : hidden_by("CUDA_VISIBLE_DEVICES");
}

std::span<const keel_agent* const> agents_of(Host host) {
    return base::query_agents(*host.service<keel_agents>(KEEL_AGENTS_SERVICE)).agents;
}

void note_no_start(Host host, const std::string& cause) {
    host.note("no work ran on an AMD GPU, since the HSA runtime did not start: " + cause);
}

}  // namespace

StartCheck::StartCheck(Host host)
    : host_(host), started_before_keel_(is_loaded("hsa_init") && driver_was_opened()) {}

void StartCheck::after_hook() const {
    const auto agents = agents_of(host_);
    if (const std::string cause = why_hsa_has_no_gpu(agents); !cause.empty())
        return host_.note("the HSA runtime found no GPU: " + cause);
    if (const std::string cause = why_hip_has_no_gpu(agents); !cause.empty())
        host_.note("HIP found no GPU: " + cause);
}

void StartCheck::before_hook() {
    has_trace_ = true;
    if (!may_use_runtime()) return;
    if (const std::string cause = device_fault("/dev/kfd"); !cause.empty())
        note_no_start(host_, cause);
}

void StartCheck::without_hook() const {
    if (!may_use_runtime()) return;
    const bool has_tried = driver_was_opened() || driver_is_open();
    // A forked child must not open a trace only to repeat its parent's notice.
    if (getpid() != pid_ && !has_trace_ && !driver_was_opened()) return;

    std::string cause = device_fault("/dev/kfd");
    if (cause.empty()) cause = why_hsa_has_no_gpu(agents_of(host_));
    if (has_tried && (started_before_keel_ || !hook_is_offered()))
        host_.lost(KEEL_LOST_UNKNOWN,
                   "the HSA runtime started without Keel's hook, so no GPU work was recorded: "
                   "keep libkeel.so in HSA_TOOLS_LIB, and HSA_TOOLS_ROCPROFILER_V1_TOOLS at 1");
    else if (!cause.empty())
        note_no_start(host_, cause);
    else if (has_tried)
        note_no_start(host_, "hsa_init failed after the driver was opened; try `keel doctor`");
}

}  // namespace keel::hsa_queues
