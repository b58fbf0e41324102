// Imbalance, lock contention and serial stretches.
#include <fmt/format.h>

#include <analysis/findings.hpp>

namespace keel::analysis {
namespace {

void find_imbalance(const Evidence& evidence, std::vector<Finding>& findings) {
    constexpr double least_imbalance = 0.1;
    for (const Row& region : evidence.rows("openmp_regions"))
        if (region.number("imbalance") >= least_imbalance)
            findings.push_back(
                {"imbalance", evidence.per_rank(region.integer("imbalance_ns")),
                 fmt::format("imbalance: the average thread has {} less work than the busiest, and "
                             "waits for it",
                             format_cell(region.number("imbalance"), Unit::fraction)),
                 region.text("location"),
                 "schedule(dynamic) or schedule(guided), or split the work by cost and not by "
                 "count"});
}

void find_contention(const Evidence& evidence, uint64_t threads, std::vector<Finding>& findings) {
    // Taking a free lock lasts tens of nanoseconds, most of them Keel's own.
    constexpr uint64_t uncontended_ns = 150;
    for (const Row& lock : evidence.rows("openmp_locks"))
        if (2 * lock.integer("unfinished_wait_ns") > lock.integer("wait_ns"))
            findings.push_back(
                {"lock_not_released", evidence.per_rank(lock.integer("wait_ns") / threads),
                 fmt::format(
                     "possible deadlock: when the trace ends, threads have waited {} in all "
                     "for a {}, and still do",
                     format_ns(lock.integer("unfinished_wait_ns")), lock.text("kind")),
                 lock.text("location"),
                 "see what the other threads are in, under Unfinished; take locks in one order"});
        else if (lock.integer("wait_ns") > lock.integer("count") * uncontended_ns)
            findings.push_back(
                {"lock_contention", evidence.per_rank(lock.integer("wait_ns") / threads),
                 fmt::format(
                     "lock contention: threads wait {} in all to enter a {} that is taken {} times",
                     format_ns(lock.integer("wait_ns")), lock.text("kind"),
                     format_cell(lock.integer("count"), Unit::count)),
                 lock.text("location"),
                 "a reduction, an atomic or a copy for each thread; or move work out of the lock"});
}

/// What is left of the regions' time after work, imbalance, and waits for locks and tasks.
void find_overhead(const Evidence& evidence, std::vector<Finding>& findings) {
    uint64_t total_ns = 0;
    uint64_t runs = 0;
    std::pair<uint64_t, std::string> worst;
    for (const Row& region : evidence.rows("openmp_regions")) {
        const uint64_t explained_ns =
            (region.integer("work_ns") + region.integer("other_wait_ns")) /
                std::max<uint64_t>(region.integer("threads"), 1) +
            region.integer("imbalance_ns");
        const uint64_t ns =
            region.integer("total_ns") - std::min(explained_ns, region.integer("total_ns"));
        total_ns += ns;
        runs += region.integer("count");
        worst = std::max(worst, {ns, region.text("location")});
    }
    if (evidence.per_rank(total_ns) < evidence.duration_ns / 10) return;
    findings.push_back(
        {"openmp_overhead", evidence.per_rank(total_ns),
         fmt::format("threads start, meet at barriers and stop, over {} run{} of regions",
                     format_cell(runs, Unit::count), runs == 1 ? "" : "s"),
         "most in " + worst.second,
         "fewer, larger regions and nowait; and no more threads than there are idle cores"});
}

void find_serial(const Evidence& evidence, uint64_t threads, std::vector<Finding>& findings) {
    // Serial time that goes to a GPU or to MPI is not the threads' to win back.
    const uint64_t serial_ns = evidence.sum("openmp_serial", "total_ns");
    if (!evidence.rows("kernels").empty() || 2 * evidence.sum("ranks", "mpi_ns") > serial_ns)
        return;
    for (const Row& stretch : evidence.rows("openmp_serial")) {
        const uint64_t ns = evidence.per_rank(stretch.integer("total_ns"));
        if (ns < evidence.duration_ns / 10) continue;
        findings.push_back(
            {"serial", ns,
             fmt::format("serial code: one thread works while {} wait{}", threads - 1,
                         threads == 2 ? "s" : ""),
             "after " + stretch.text("location"),
             "put that code in a parallel region, or overlap it with one as a task"});
    }
}

}  // namespace

void find_openmp(const Evidence& evidence, std::vector<Finding>& findings) {
    uint64_t threads = 0;
    for (const Row& region : evidence.rows("openmp_regions"))
        threads = std::max(threads, region.integer("threads"));
    if (threads < 2) return;
    find_imbalance(evidence, findings);
    find_contention(evidence, threads, findings);
    find_overhead(evidence, findings);
    find_serial(evidence, threads, findings);
}

}  // namespace keel::analysis
