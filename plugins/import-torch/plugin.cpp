// Imports what torch.profiler's export_chrome_trace and tensorboard_trace_handler write.
#include <importing/importer.hpp>

#include "places.hpp"

namespace keel::torch {
namespace {

bool recognises(Input& input) {
    const std::string_view start = input.ahead();
    const auto has = [start](const char* text) { return start.find(text) != start.npos; };
    const size_t first = start.find_first_not_of(" \t\r\n");
    if (first == start.npos) return false;
    if (start[first] == '[') return has(R"("ph")") && has(R"("cat")");
    return start[first] == '{' &&
           (has(R"("traceEvents")") || (has(R"("schemaVersion")") && has(R"("deviceProperties")")));
}

/// Some versions write the time that a file counts from at its end. A file that is cut short then
/// takes that of another, since it changes only every three months.
void read_files(Paths paths, const keel_import& out) {
    name_library_code(out);
    std::vector<const char*> queue(paths.begin(), paths.end());
    uint64_t base_ns = 0;
    for (size_t index = 0; index < queue.size(); ++index) {
        const char* path = queue[index];
        with_file(path, [&] {
            Profile profile(out.scratch_directory);
            parse(path, profile);
            if (!profile.has_events())
                throw std::runtime_error(
                    profile.damage.empty()
                        ? "it has no operator, call or kernel of torch.profiler's"
                        : "it " + profile.damage + ", and has no whole event");
            uint64_t& own_base_ns = profile.process.shift_ns;
            if (own_base_ns != 0) base_ns = own_base_ns;
            if (own_base_ns == 0 && !profile.damage.empty()) {
                if (base_ns == 0 && index + 1 < paths.size()) return queue.push_back(path);
                if (profile.process.end_ns < base_ns) own_base_ns = base_ns;
            }
            Places places(profile, out);
            write(profile, places, out);
        });
    }
}

constexpr keel_service services[] = {{KEEL_IMPORTER_SERVICE, &importer<recognises, read_files>},
                                     {}};

}  // namespace
}  // namespace keel::torch

KEEL_PLUGIN(keel::describe({.name = "import-torch",
                            .version = KEEL_VERSION,
                            .help = "Reads torch.profiler's JSON, plain or gzip, for keel import",
                            .prefix = "torch",
                            .flags = KEEL_PLUGIN_OFFLINE,
                            .provides = keel::torch::services}))
