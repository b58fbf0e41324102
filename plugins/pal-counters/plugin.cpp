// pal-counters: hardware counters for each kernel on AMD GPUs.
#include <keel/ext/late_start.h>

#include "collector.hpp"
#include "events.hpp"
#include "services.hpp"

namespace keel::pal {
namespace {

constexpr keel_late_start late_start{sizeof(keel_late_start), "hsa_init"};
constexpr keel_service services[] = {{KEEL_LAUNCH_SERVICE, &launch_service},
                                     {KEEL_DOCTOR_SERVICE, &doctor_service},
                                     {KEEL_COUNTERS_SERVICE, &counters_service},
                                     {KEEL_LATE_START_SERVICE, &late_start},
                                     {}};
constexpr const char* needs[] = {KEEL_HSA_QUEUES_SERVICE, KEEL_AGENTS_SERVICE, nullptr};

constexpr PluginInfo info{
    .name = "pal-counters",
    .version = KEEL_VERSION,
    .help = "Hardware counters and derived metrics for each kernel on AMD GPUs",
    .prefix = "pal",
    .flags = KEEL_PLUGIN_STOP_LAST,
    .options = options,
    .events = events<count_event, metric_event, plan_event>,
    .provides = services,
    .needs = needs};

}  // namespace
}  // namespace keel::pal

KEEL_PLUGIN(keel::describe<keel::pal::Collector>(keel::pal::info))
