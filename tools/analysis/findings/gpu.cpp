// Idle GPUs, launch-bound kernels, wasteful copies, pages that thrash and a slow start.
#include <fmt/format.h>

#include <algorithm>
#include <analysis/findings.hpp>
#include <map>

#include "kernel_gist.hpp"

namespace keel::analysis {
namespace {

std::string count_of(uint64_t count) { return format_cell(count, Unit::count); }

/// The few values of `column` with the most `weight`, as "a, b and 3 more".
std::string leaders(const std::vector<Row>& rows, const char* column, const char* weight) {
    constexpr size_t most = 3;
    constexpr size_t longest = 80;
    std::map<std::string, uint64_t> totals;
    for (const Row& row : rows)
        if (!row.text(column).empty()) totals[kernel_gist(row.text(column))] += row.integer(weight);
    std::vector<std::pair<std::string, uint64_t>> ranked(totals.begin(), totals.end());
    std::ranges::stable_sort(ranked, std::greater(),
                             [](const auto& entry) { return entry.second; });
    std::string text;
    for (size_t i = 0; i < std::min(ranked.size(), most); ++i)
        text += (i == 0 ? "" : ", ") + shortened(printable(ranked[i].first), longest);
    return ranked.size() > most ? fmt::format("{} and {} more", text, ranked.size() - most) : text;
}

const char* advice_for(const std::string& activity, const std::string& name) {
    const auto has = [&name](const char* part) { return name.find(part) != std::string::npos; };
    if (activity == "MPI") return "queue kernels before communicating, so that the two overlap";
    if (activity != "call")
        return "queue the next kernels before doing that work, or move it to another thread or to "
               "the GPU";
    if (has("alloc") || has("Alloc") || has("free") || has("Free"))
        return "allocate once and reuse the memory, or use a pool";
    if (has("Synchronize") || has("wait"))
        return "each wait empties the queue: launch more before waiting (in OpenMP: nowait)";
    return "make that call less often, or before the loop";
}

void find_idle(const Evidence& evidence, uint64_t gpus, std::vector<Finding>& findings) {
    for (const Row& idle : evidence.rows("gpu_idle")) {
        const std::string activity = idle.text("activity");
        if (activity == "launching short kernels") continue;  // find_launch_bound says more
        if (activity == "before the first kernel") continue;  // a longer run would dwarf it
        const std::string name = idle.text("name");
        const std::string doing =
            activity == "own code" ? "runs the program's own code" : "is in " + name;
        std::string where = "before " + kernel_gist(idle.text("next"));
        if (activity == "own code" && !name.empty()) where = "in range " + name + ", " + where;
        const uint64_t count = idle.integer("count");
        const std::string times = count == 1 ? "once" : count_of(count) + " times";
        findings.push_back({"gpu_idle", idle.integer("total_ns") / gpus,
                            fmt::format("the GPU is idle {} while the host {}", times, doing),
                            where, advice_for(activity, name)});
    }
}

void find_launch_bound(const Evidence& evidence, uint64_t gpus, std::vector<Finding>& findings) {
    constexpr uint64_t least_launches = 100;
    const uint64_t launches = evidence.sum("short_kernels", "count");
    if (launches < least_launches) return;
    const std::vector<Row> rows = evidence.rows("short_kernels");
    const std::string ranges = leaders(rows, "range", "gap_ns");
    findings.push_back(
        {"launch_bound", evidence.sum("short_kernels", "gap_ns") / gpus,
         fmt::format(
             "launch-bound: the GPU waits for the next launch after {} kernels that average {}",
             count_of(launches), format_ns(evidence.sum("short_kernels", "total_ns") / launches)),
         (ranges.empty() ? "" : "ranges " + ranges + "; ") + "kernels " +
             leaders(rows, "name", "gap_ns"),
         "fuse kernels, give each more work, or replay them as a graph"});
}

void find_copies(const Evidence& evidence, uint64_t gpus, std::vector<Finding>& findings) {
    const std::vector<Row> repeated = evidence.rows("repeated_copies");
    const uint64_t repeated_ns = evidence.sum("repeated_copies", "total_ns");
    if (!repeated.empty())
        findings.push_back(
            {"repeated_copy", repeated_ns / gpus,
             fmt::format("the same buffers are copied to the same place again {} times",
                         count_of(evidence.sum("repeated_copies", "count"))),
             fmt::format(
                 "{} of {} at {}{}", repeated[0].text("name"),
                 format_bytes(repeated[0].integer("size_bytes")), repeated[0].text("src"),
                 repeated.size() > 1 ? fmt::format(" and {} more", repeated.size() - 1) : ""),
             "if the data does not change in between, keep it on the GPU (in OpenMP: target "
             "data)"});

    const uint64_t exposed_ns = evidence.sum("exposed_copies", "total_ns");
    if (exposed_ns > 2 * repeated_ns && !evidence.rows("kernels").empty())
        findings.push_back({"exposed_copy", exposed_ns / gpus, "copies run while no kernel does",
                            leaders(evidence.rows("exposed_copies"), "name", "total_ns"),
                            "copy from pinned memory on a stream of its own, in pieces, while "
                            "kernels work on the previous piece"});
}

void find_thrashing(const Evidence& evidence, std::vector<Finding>& findings) {
    const std::vector<Row> ranges = evidence.rows("thrashing");
    if (ranges.empty()) return;
    const std::string kernels = leaders(ranges, "kernel", "total_ns");
    findings.push_back(
        {"thrashing", evidence.per_rank(evidence.sum("thrashing", "total_ns")),
         fmt::format("pages thrash: {} move back and forth between host and GPU",
                     format_bytes(evidence.sum("thrashing", "moved_bytes"))),
         fmt::format("{} at {}{}", format_bytes(ranges[0].integer("size_bytes")),
                     ranges[0].text("address"), kernels.empty() ? "" : ", wanted by " + kernels),
         "keep the host off that memory between kernels, or give it a preferred location "
         "(hipMemAdvise)"});
}

void find_set_up(const Evidence& evidence, std::vector<Finding>& findings) {
    findings.push_back(
        {"gpu_set_up", evidence.per_rank(evidence.sum("gpu_set_up", "total_ns")),
         "HIP sets up the GPU and loads code, inside the first calls that need them",
         leaders(evidence.rows("gpu_set_up"), "name", "total_ns"),
         "it is paid once: warm up before timing, or on another thread while input is read"});
}

}  // namespace

void find_gpu(const Evidence& evidence, std::vector<Finding>& findings) {
    // Tables add up the GPUs, which run side by side.
    const std::vector<Row> devices = evidence.rows("gpu_time");
    const auto gpus = std::max<uint64_t>(
        1, static_cast<uint64_t>(std::ranges::count_if(
               devices, [](const Row& row) { return row.integer("kernels") != 0; })));
    find_idle(evidence, gpus, findings);
    find_launch_bound(evidence, gpus, findings);
    find_copies(evidence, gpus, findings);
    find_thrashing(evidence, findings);
    find_set_up(evidence, findings);
}

}  // namespace keel::analysis
