// A folder of CSV files: rocprofv3's for what it knows, and one for each other kind.
#include <exporting/exporter.hpp>

#include "generic.hpp"
#include "rocprof.hpp"

namespace keel::csv {
namespace {

/// rocprofv3's columns were made for ROCm's events, and even so have no size for a copy. Any other
/// kind that fits them keeps a file of its own too, or its other fields would be lost.
bool needs_generic_file(const keel_schema& schema) {
    const Activity activity = exporting::activity_of(schema);
    const std::string_view prefix = exporting::prefix_of(schema);
    const bool rocm = prefix == "hsa" || prefix == "hip" || prefix == "pal" || prefix == "marker";
    return !rocm || activity == Activity::other || activity == Activity::copy;
}

void write_folder(Host /*host*/, const keel_trace& trace, const std::string& path) {
    Folder folder(path);
    const std::vector<exporting::gpu::Fields> fields = exporting::gpu::fields_of(trace);
    exporting::RocmFacts rocm(trace);
    RecentLaunches launches;
    const bool has_counters = std::ranges::any_of(
        fields, [](const auto& each) { return each.activity() == Activity::kernel_counter; });
    std::deque<RocprofFiles> processes;
    for (uint32_t index = 0; index < trace.process_count; ++index)
        processes.emplace_back(trace, index, folder, rocm, has_counters ? &launches : nullptr);

    // A header must be known before its first row, and has only the fields that occur.
    std::vector<bool> occurs(trace.schema_count);
    for_each_event(trace, KEEL_ORDER_ANY_BEFORE_TIME, [&](const keel_event& event) {
        occurs[event.type] = true;
        rocm.note(event);
        if (exporting::describes_agents(*event.schema))
            processes[event.process].describe_agent(event);
    });
    GenericFiles generic(trace, folder);
    for (uint32_t type = 0; type < trace.schema_count; ++type)
        if (occurs[type] && needs_generic_file(*trace.schema(&trace, type)))
            generic.add_schema(type);

    for_each_event(trace, KEEL_ORDER_TIME, [&](const keel_event& event) {
        processes[event.process].write({event, fields[event.type]});
        generic.write(event);
    });
    for (RocprofFiles& process : processes) process.write_statistics();
    folder.commit();
}

}  // namespace
}  // namespace keel::csv

KEEL_BUILTIN_EXPORTER("csv", keel::csv::write_folder, "csv", false,
                      "A folder of CSV files, with rocprofv3's names and columns")
