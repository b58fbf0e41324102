// Samples every thread of the program from outside, in `keel run`.
#include <dlfcn.h>
#include <keel/ext/launch.h>

#include <base/text.hpp>
#include <filesystem>
#include <keel/cpp/plugin.hpp>

#include "sampler.hpp"

namespace keel::sampler {
namespace {

constexpr keel_option options[] = {
    option("rate", KEEL_OPTION_INTEGER, "100",
           "Samples for each second of each thread, up to 2000"),
    option(
        "signal", KEEL_OPTION_BOOL, "false",
        "Sample native code by a CPU-time signal in the program, for where perf events are barred"),
};

/// A little short, so that it is no multiple of the program's own rhythms.
uint64_t period_ns(Host host) {
    const int64_t rate = host.option("rate").integer;
    if (rate < 1 || rate > 2000)
        throw std::invalid_argument("rate must be from 1 to 2000, not " + std::to_string(rate));
    return 991'000'000 / static_cast<uint64_t>(rate);
}

/// These only ask a daemon to start the program, which is then no descendant of ours.
void warn_of_job_launcher(const keel_launch& launch) {
    const std::string name(base::base_name(launch.program != nullptr ? launch.program : ""));
    for (const char* launcher : {"srun", "aprun", "jsrun", "lrun", "flux"})
        if (name == launcher)
            launch.notice(
                &launch, ("the processes that " + name + " starts cannot be sampled; use: " + name +
                          " ... keel run -- PROGRAM")
                             .c_str());
}

void prepare(Host host, const keel_launch& launch) {
    const uint64_t period = period_ns(host);
    warn_of_job_launcher(launch);
    if (host.option("signal").integer == 0 || launch.program == nullptr) return;
    Dl_info self{};
    dladdr(options, &self);
    const std::filesystem::path shim =
        std::filesystem::path(self.dli_fname).parent_path() / "../shims/libkeel-signal-sampler.so";
    launch.preload(&launch, shim.lexically_normal().c_str());
    launch.set_variable(&launch, period_variable, std::to_string(period).c_str());
}

constexpr keel_launch_hook launch_hook{sizeof(keel_launch_hook),
                                       [](const keel_host* host, const keel_launch* launch) {
                                           return failure_of([&] { prepare(host, *launch); });
                                       }};
constexpr keel_companion companion{
    sizeof(keel_companion), [](const keel_host* host, const keel_watch* watch) {
        return failure_of([&] {
            Sampler(*host, {*watch, period_ns(host), Host(host).option("signal").integer != 0})
                .run();
        });
    }};
constexpr keel_service provides[] = {
    {KEEL_COMPANION_SERVICE, &companion}, {KEEL_LAUNCH_SERVICE, &launch_hook}, {}};

constexpr PluginInfo info{
    .name = "sampler",
    .version = KEEL_VERSION,
    .help = "Samples the native and Python stacks of every thread, from outside the program",
    .flags = KEEL_PLUGIN_DEFAULT,
    .options = options,
    .provides = provides,
};

}  // namespace
}  // namespace keel::sampler

KEEL_PLUGIN(keel::describe(keel::sampler::info))
