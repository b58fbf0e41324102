// Traces AMD's HSA runtime, on which HIP, OpenMP offload and OpenCL all run.
#include <keel/ext/agents.h>
#include <keel/ext/late_start.h>
#include <keel/ext/recording.h>

#include "events.hpp"
#include "tracer.hpp"

namespace keel::hsa_tracer {
namespace {

class Tracer {
public:
    explicit Tracer(Host plugin_host) {
        host = plugin_host.get();
        slow = support::SlowSteps(plugin_host);
        queues = plugin_host.service<keel_hsa_queues>(KEEL_HSA_QUEUES_SERVICE);
        keel_hsa_client client{.size = sizeof(keel_hsa_client)};
        client.on_runtime_start = [](void*, void* api) { guarded(host, [=] { hook(api); }); };
        client.on_runtime_stop = [](void*) { guarded(host, release); };
        client.on_queue = [](void*, const keel_hsa_queue* queue) { expect_scratch(*queue); };
        watch_dispatches(client, is_on("dispatches"), is_on("barriers"));
        if (queues->subscribe(&client) == 0)
            throw std::runtime_error("the HSA runtime has started already, or has too many tools");
    }

    static void stop() {
        queues->finish();
        finish_copies();
    }

private:
    static bool is_on(const char* option) { return Host(host).option(option).integer != 0; }

    static void hook(void* api) {
        if (is_on("copies")) hook_copies(api);
        if (is_on("memory")) {
            hook_memory(api);
            hook_scratch(api);
        }
        hook_api(api, Host(host).list_option("api"), Host(host).list_option("exclude"));
    }

    static void release() {
        release_copies();
        release_memory();
    }
};

constexpr keel_option options[] = {
    option("api", KEEL_OPTION_LIST, R"(["default"])",
           "Functions to record, as shell patterns; \"default\" is all but the polling and "
           "queue-index calls"),
    option("exclude", KEEL_OPTION_LIST, "[]", "Functions not to record, whatever api says"),
    option("dispatches", KEEL_OPTION_BOOL, "true",
           "Record kernels, code objects and their symbols"),
    option("barriers", KEEL_OPTION_BOOL, "false", "Record barrier packets"),
    option("copies", KEEL_OPTION_BOOL, "true", "Record asynchronous copies"),
    option("memory", KEEL_OPTION_BOOL, "true", "Record allocations, scratch and memory in use"),
};

constexpr keel_hsa_streams streams{
    .size = sizeof(keel_hsa_streams),
    .exchange = [](keel_hsa_stream stream) { return std::exchange(current_stream, stream); },
    .kernel_type = [] { return Event<dispatch_event>::handle; },
    .copy_type = [] { return Event<copy_event>::handle; },
    .own_stream = [] { return &current_stream; },
};
constexpr keel_late_start late_start{sizeof(keel_late_start), "hsa_init"};
constexpr keel_service provides[] = {
    {KEEL_HSA_STREAMS_SERVICE, &streams}, {KEEL_LATE_START_SERVICE, &late_start}, {}};
constexpr const char* needs[] = {KEEL_HSA_QUEUES_SERVICE, nullptr};
constexpr const char* wants[] = {KEEL_AGENTS_SERVICE, KEEL_RECORDING_SERVICE, nullptr};

constexpr PluginInfo info{
    .name = "hsa-tracer",
    .version = KEEL_VERSION,
    .help = "AMD GPU kernels, copies and memory, and calls to the HSA runtime",
    .prefix = "hsa",
    .flags = KEEL_PLUGIN_DEFAULT | KEEL_PLUGIN_STOP_LAST,
    .options = options,
    .events = events<api_event, dispatch_event, copy_kernel_event, barrier_event, code_object_event,
                     unload_event, symbol_event, copy_event, allocate_event, free_event,
                     in_use_event, scratch_event>,
    .provides = provides,
    .needs = needs,
    .wants = wants,
};

}  // namespace
}  // namespace keel::hsa_tracer

KEEL_PLUGIN(keel::describe<keel::hsa_tracer::Tracer>(keel::hsa_tracer::info))
