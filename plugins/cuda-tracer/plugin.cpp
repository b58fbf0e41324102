// Traces CUDA through CUPTI, and NVTX. Both load the injection library when they start; until then
// the plugin does nothing.
#include <dlfcn.h>
#include <keel/ext/late_start.h>
#include <keel/ext/launch.h>
#include <keel/ext/process.h>
#include <keel/ext/recording.h>
#include <sys/mman.h>
#include <unistd.h>

#include "doctor.hpp"
#include "events.hpp"
#include "no_start.hpp"
#include "tracer.hpp"

namespace keel::cuda_tracer {
namespace {

/// Filled with pages now, so that launches meet no page faults, and kept from forked children, so
/// that they meet none after a fork either.
Launches& make_launches() {
    void* memory = mmap(nullptr, sizeof(Launches), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    madvise(memory, sizeof(Launches), MADV_WIPEONFORK);
    return *new (memory) Launches;
}

class Tracer {
public:
    explicit Tracer(Host host)
        : host_(host), markers_(host.service<keel_markers>(KEEL_MARKERS_SERVICE)) {}

    void start_cuda() {
        if (started_.exchange(true)) return;
        slowly(host_, [this] {
            start_tracing();
            // Not in `stop`: by then the driver has shut down.
            atexit([] { instance<Tracer>->before_shutdown(); });
        });
    }

    void stop() const {
        if (!started_) tell(missing_driver());
    }

    [[nodiscard]] bool start_nvtx(keel_nvtx_tables tables) const {
        return markers_ != nullptr && host_.option("nvtx").integer != 0 &&
               trace_nvtx(host_, *markers_, tables);
    }

private:
    void start_tracing() {
        starter_pid_ = getpid();
        const char* failure = failure_of([this] {
            const Cupti& cupti = *new Cupti(host_.option("library").text);
            Launches& launches = make_launches();
            Timing& timing = *new Timing(cupti);
            trace_calls(host_, cupti, launches, timing);
            trace_work(host_, cupti, launches, timing);
        });
        dlerror();  // the program's next dlerror() must not find CUPTI's
        if (failure == nullptr) return;
        const std::string message = std::string("CUDA was not traced: ") + failure;
        host_.log(KEEL_LOG_WARNING, message);
        tell(message);
    }

    void before_shutdown() const {
        // A forked child has a copy of its parent's buffers.
        if (getpid() != starter_pid_) return;
        finish_work();
        guarded(host_, [this] { tell(start_failure()); });
    }

    /// A notice needs a trace, which a process that recorded nothing does not have.
    void tell(const std::string& message) const {
        if (message.empty()) return;
        host_.service<keel_process_service>(KEEL_PROCESS_SERVICE)->open_trace();
        host_.note(message);
    }

    Host host_;
    const keel_markers* markers_;
    std::atomic<bool> started_ = false;
    pid_t starter_pid_ = 0;
};

constexpr const char* injection_path = "{plugin_dir}/../shims/libkeel-cuda.so";
constexpr keel_variable environment[] = {
    {"CUDA_INJECTION64_PATH", injection_path}, {"NVTX_INJECTION64_PATH", injection_path}, {}};

const char* prepare(const keel_host* /*host*/, const keel_launch* launch) {
    return failure_of([launch] {
        if (launch->program != nullptr)
            if (const std::string notice = missing_driver_for(launch->program); !notice.empty())
                launch->notice(launch, notice.c_str());
        for (const keel_variable* variable = environment; variable->name != nullptr; ++variable) {
            const char* value = getenv(variable->name);
            if (value == nullptr || *value == '\0' || strstr(value, "libkeel-cuda.so") != nullptr)
                continue;
            const std::string notice = std::string(variable->name) + " names another tool, " +
                                       value + ", which takes the place of cuda-tracer";
            launch->notice(launch, notice.c_str());
        }
    });
}

constexpr keel_cuda_injection injection{
    .size = sizeof(keel_cuda_injection),
    .start_cuda = [] { instance<Tracer>->start_cuda(); },
    .start_nvtx = [](keel_nvtx_tables tables) -> int {
        return instance<Tracer>->start_nvtx(tables) ? 1 : 0;
    },
};
constexpr keel_launch_hook launch{sizeof(keel_launch_hook), prepare};
constexpr keel_late_start late_start{sizeof(keel_late_start), "cuInit cudaGetDevice"};
constexpr keel_service provides[] = {{KEEL_CUDA_INJECTION_SERVICE, &injection},
                                     {KEEL_LAUNCH_SERVICE, &launch},
                                     {KEEL_DOCTOR_SERVICE, &doctor_service},
                                     {KEEL_LATE_START_SERVICE, &late_start},
                                     {}};
constexpr const char* wants[] = {KEEL_MARKERS_SERVICE, KEEL_RECORDING_SERVICE, nullptr};

constexpr keel_option options[] = {
    option("api", KEEL_OPTION_LIST, R"(["default"])",
           "Functions to record, as shell patterns; \"default\" is those that launch, copy, "
           "allocate, wait or record an event"),
    option("exclude", KEEL_OPTION_LIST, "[]", "Functions not to record, whatever api says"),
    option("nvtx", KEEL_OPTION_BOOL, "true", "Pass NVTX ranges and marks to the markers plugin"),
    option("activity_buffer", KEEL_OPTION_SIZE, R"("256KiB")",
           "Of each buffer that CUPTI fills, from 16KiB to 64MiB. A small one loses fewer kernels "
           "before a hang, and costs more"),
    option("library", KEEL_OPTION_PATH, R"("")",
           "The libcupti.so to use if the program has loaded none"),
};

constexpr PluginInfo info{
    .name = "cuda-tracer",
    .version = KEEL_VERSION,
    .help = "NVIDIA GPU kernels, copies and memsets, calls to CUDA, and NVTX ranges",
    .prefix = "cuda",
    .flags = KEEL_PLUGIN_DEFAULT,
    .options = options,
    .events = events<api_event, order_event, bare_order_event, kernel_event, copy_event,
                     memset_event, device_event, cupti_event>,
    .provides = provides,
    .wants = wants,
    .environment = environment,
};

}  // namespace
}  // namespace keel::cuda_tracer

KEEL_PLUGIN(keel::describe<keel::cuda_tracer::Tracer>(keel::cuda_tracer::info))
