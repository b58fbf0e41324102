// Imports what torch.profiler's export_chrome_trace and tensorboard_trace_handler write.
#include <keel/cpp/plugin.hpp>

#include "profile.hpp"

namespace keel::torch {
namespace {

void read_file(const char* path, const keel_import& out) {
    Profile profile;
    parse(path, profile);
    if (profile.spans.empty() && profile.operations.empty())
        throw std::runtime_error(profile.damage.empty()
                                     ? "it has no operator, call or kernel of torch.profiler's"
                                     : "it " + profile.damage + ", before its first event");
    write(profile, out);
    const std::string name(base::base_name(path));
    if (!profile.damage.empty()) out.lost(&out, (name + " " + profile.damage).c_str());
    if (profile.untimed_events != 0)
        out.lost(&out, (name + " gives no valid time for " +
                        std::to_string(profile.untimed_events) + " of its events")
                           .c_str());
}

constexpr keel_importer importer{
    .size = sizeof(keel_importer),
    .recognises = [](const char* path) -> int {
        bool fits = false;
        failure_of([&] { fits = seems_to_be_profile(path); });
        return fits ? 1 : 0;
    },
    .read = [](const keel_host* /*host*/, const char* path,
               const keel_import* out) { return failure_of([=] { read_file(path, *out); }); }};
constexpr keel_service services[] = {{KEEL_IMPORTER_SERVICE, &importer}, {}};

}  // namespace
}  // namespace keel::torch

KEEL_PLUGIN(keel::describe({.name = "import-torch",
                            .version = KEEL_VERSION,
                            .help = "Reads torch.profiler's JSON, plain or gzip, for keel import",
                            .prefix = "torch",
                            .flags = KEEL_PLUGIN_OFFLINE,
                            .provides = keel::torch::services}))
