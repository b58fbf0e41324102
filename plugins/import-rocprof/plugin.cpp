// Imports what rocprofv3 writes with --output-format json or csv.
#include <importing/importer.hpp>

#include "results.hpp"

namespace keel::rocprof {
namespace {

bool recognises(Input& input) { return is_json(input) || is_csv(input); }

/// The files of one process are named alike, as out/123_kernel_trace.csv and out/123_results.json
/// are. Returns the part that they share.
std::string stem_of(std::string_view path) {
    const size_t folder_bytes = path.rfind('/') + 1;
    const std::string_view name = path.substr(folder_bytes);
    size_t stem_bytes = 0;
    for (const char* word : {"results", "agent_info", "kernel_", "memory_copy", "counter_", "hip_",
                             "hsa_", "marker_", "rccl_", "rocdecode_", "rocjpeg_"})
        if (const size_t at = name.rfind(word); at != name.npos)
            stem_bytes = std::max(stem_bytes, at + 1);
    return std::string(stem_bytes != 0 ? path.substr(0, folder_bytes + stem_bytes - 1) : path);
}

/// rocprofv3's times count from the boot of each host, and it writes nothing to relate them.
class HostClocks {
public:
    void align(Process& process) {
        if (process.host.empty() || !process.has_events()) return;
        if (shifts_ns_.empty()) first_ns_ = process.begin_ns;
        const auto [entry, is_new] =
            shifts_ns_.try_emplace(process.host, first_ns_ - process.begin_ns);
        // No time may fall before 0.
        if (process.begin_ns + entry->second < latest_ns) process.shift_ns = entry->second;
        if (is_new && shifts_ns_.size() == 2)
            process.notes.emplace_back(
                "rocprofv3 does not relate the clocks of hosts, so each host's first process is "
                "shown as beginning at the same time");
    }

private:
    uint64_t first_ns_ = 0;
    std::map<std::string, uint64_t> shifts_ns_;
};

void read_files(Paths paths, const keel_import& out) {
    std::vector<std::string> json_files;
    std::map<std::string, std::vector<std::string>> csv_files;  // by stem
    for (const char* path : paths)
        with_file(path, [&] {
            (is_json(Input(path)) ? json_files : csv_files[stem_of(path)]).emplace_back(path);
        });
    // A process that only starts others, as torchrun does, leaves files with no events.
    bool has_events = false;
    HostClocks clocks;
    for (const std::string& path : json_files) {
        Results results(out.scratch_directory);
        with_file(path, [&] { read_json_file(path, results); });
        if (!results.has_events()) continue;
        has_events = true;
        if (csv_files.erase(stem_of(path)) != 0)
            results.processes.front().notes.emplace_back(
                "CSV files that have the name of a JSON file are taken to repeat it, and are not "
                "imported");
        for (Process& process : results.processes) clocks.align(process);
        results.write_to(out);
    }
    for (const auto& [stem, files] : csv_files) {
        Results results(out.scratch_directory);
        read_csv_files(files, results);
        has_events |= results.has_events();
        results.write_to(out);
    }
    if (!has_events)
        throw std::runtime_error(std::string(paths[0]) +
                                 (paths.size() == 1 ? ": it has" : " and the others: they have") +
                                 " no kernel, copy, call or marker");
}

constexpr keel_service services[] = {{KEEL_IMPORTER_SERVICE, &importer<recognises, read_files>},
                                     {}};

}  // namespace
}  // namespace keel::rocprof

KEEL_PLUGIN(
    keel::describe({.name = "import-rocprof",
                    .version = KEEL_VERSION,
                    .help = "Reads rocprofv3's JSON and CSV, plain or gzip, for keel import",
                    .prefix = "rocprof",
                    .flags = KEEL_PLUGIN_OFFLINE,
                    .provides = keel::rocprof::services}))
