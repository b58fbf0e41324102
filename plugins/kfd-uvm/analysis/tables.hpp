// The report's tables of GPU paging, and the finding about memory that thrashes.
#pragma once

#include <keel/cpp/leaders.hpp>

namespace keel::paging {

inline constexpr keel_column total_columns[] = {
    column::key("agent", "GPU"),
    column::key("name", "event"),
    column::key("trigger", "trigger"),
    column::count("count", "count"),
    column::count("unfinished", "unfinished"),
    column::time("total_ns", "time"),
    column::sum("bytes", "bytes", KEEL_UNIT_BYTES),
    column::ratio("gb_per_s", "GB/s", KEEL_UNIT_NUMBER, "timed_bytes", "total_ns"),
    column::count("timed_bytes").unseen()};

inline constexpr keel_column cost_columns[] = {
    column::key("process"),
    column::key("pid", "pid").hidden_if_same(),
    column::key("allocation", "allocation"),
    column::key("allocation_bytes", "size", KEEL_UNIT_BYTES),
    column::key("allocation_kind"),
    column::name("kernel", "during kernel"),
    column::count("faults", "faults"),
    column::time("fault_ns", "fault time"),
    column::count("migrations"),
    column::sum("to_gpu_bytes", "to GPU", KEEL_UNIT_BYTES),
    column::sum("to_host_bytes", "to host", KEEL_UNIT_BYTES),
    column::time("migration_ns", "migration time"),
    column::count("unmaps"),
    column::count("evictions"),
    column::time("eviction_ns", "evicted"),
    column::time("total_ns")};

inline constexpr keel_column thrashing_columns[] = {
    column::key("process"),
    column::key("pid", "pid").hidden_if_same(),
    column::key("address", "address"),
    column::key("size_bytes", "size", KEEL_UNIT_BYTES),
    column::count("round_trips", "round trips"),
    column::sum("moved_bytes", "moved", KEEL_UNIT_BYTES),
    column::time("total_ns", "time"),
    column::key("allocation", "in allocation"),
    column::key("allocation_bytes", nullptr, KEEL_UNIT_BYTES),
    column::key("allocation_kind"),
    column::name("kernel", "wanted by kernel")};

inline constexpr keel_column trouble_columns[] = {column::key("what"), column::count("count")};

inline constexpr keel_table tables[] = {
    table({"thrashing", "Memory that thrashes between host and GPU", thrashing_columns, "total_ns",
           41, KEEL_TABLE_IN_SUMMARY}),
    table({"paging", "GPU paging", total_columns, "total_ns", 42}),
    table({"paging_by_allocation", "GPU paging by allocation and kernel", cost_columns, "total_ns",
           43}),
    table({"paging_of_other_processes", "GPU paging of other processes", total_columns, "total_ns",
           44}),
    table({.key = "driver_troubles",
           .columns = trouble_columns,
           .sort_by = "what",
           .flags = KEEL_TABLE_PRIVATE})};

inline void conclude(Conclusion run) {
    for (const Conclusion::Row& trouble : run.rows("driver_troubles")) {
        const uint64_t count = trouble["count"].integer();
        run.notice(trouble["what"].text() +
                   (count == 1 ? "" : " (" + std::to_string(count) + " times)"));
    }
    run.footer("paging_by_allocation", "A fault's time includes the migration that it waits for.");
    run.footer(
        "thrashing",
        "Avoid accessing these ranges from the host between kernels, or keep them in host memory.");
    if (!run.rows("paging").empty()) run.checked("pages that move back and forth");

    const std::vector<Conclusion::Row> ranges = run.rows("thrashing");
    if (ranges.empty()) return;
    const std::string kernels = leaders(run, "thrashing", "kernel", "total_ns");
    run.finding(
        {.kind = "thrashing",
         .cause = "thrashing",
         .what = "the same pages move back and forth between the host and the GPU (thrashing), "
                 "which transfers " +
                 run.format(run.sum("thrashing", "moved_bytes"), KEEL_UNIT_BYTES) + " in total",
         .where = run.format(ranges[0]["size_bytes"], KEEL_UNIT_BYTES) + " at " +
                  ranges[0]["address"].text() + (kernels.empty() ? "" : ", accessed by " + kernels),
         .advice = "avoid accessing that memory from the host between kernels, or give it a "
                   "preferred location with hipMemAdvise",
         .precedence = 80});  // it explains the GPU's idle time meanwhile
}

}  // namespace keel::paging
