// The findings about OpenMP. teams.hpp says how their times are measured.
#include <cmath>
#include <keel/cpp/leaders.hpp>

#include "tables.hpp"

namespace keel::openmp {
namespace {

using Row = Conclusion::Row;

/// A fault inside a region explains a GPU's idle time meanwhile. Serial code explains nothing.
constexpr int32_t in_region = 60;
constexpr int32_t outside_regions = 10;

/// These are always there, so they must cost more than the others to be worth a finding.
constexpr double least_share_of_the_usual = 0.1;

std::string cause_of(const std::string& what, const Row& row) {
    return cause_at(what, row["location"].text(), row["file"].text());
}

/// A construct with a line is the user's own. One without may be in a library that the user calls.
const char* intro_for(const Row& row) {
    return row["line"].integer() != 0 ? "" : "the code that ran: ";
}
const char* intro_for(const std::vector<Row>& rows) {
    return rows.empty() ? "" : intro_for(rows[0]);
}

const char* advice_for_imbalance(const std::string& kind, bool has_tasks) {
    if (kind == "loop_dynamic" || kind == "loop_guided")
        return "use a smaller chunk size, or run the longest iterations first; a loop needs many "
               "more iterations than threads";
    if (kind.starts_with("single") || kind == "masked")
        return "share that work among the threads, or add nowait so that the other threads can "
               "continue";
    if (kind == "sections") return "make the sections equally long, or turn them into tasks";
    if (kind.starts_with("loop"))
        return "use schedule(dynamic) or schedule(guided), or divide the iterations so that each "
               "thread gets the same amount of work";
    if (has_tasks) return "turn the busiest thread's work into tasks too";
    return "divide the work so that each thread needs the same time for its part; for a loop, use "
           "schedule(dynamic)";
}

void find_imbalance(Conclusion run) {
    constexpr double least_imbalance = 0.1;
    run.checked("uneven work between OpenMP threads");
    for (const Row& row : run.rows("openmp_imbalance")) {
        if (row["imbalance"].real() < least_imbalance) continue;
        const std::string kind = row["kind"].text();
        const std::string place = row["location"].text();
        const std::string region = row["region"].text();
        const std::string noun =
            kind == "masked" ? "master or masked block" : kind.substr(0, kind.find('_'));
        run.finding(
            {.kind = "imbalance",
             .cause = cause_of(kind + " in " + region, row),
             .what = "the threads' work is uneven: the average thread has " +
                     run.format(row["imbalance"], KEEL_UNIT_FRACTION) +
                     " less work than the busiest one, and waits for it at the next barrier",
             .where = place == region
                          ? place
                          : "the " + noun + " at " + place + ", in the region at " + region,
             .advice = advice_for_imbalance(kind, !run.rows("openmp_tasks").empty()),
             .precedence = in_region,
             .line_intro = intro_for(row)});
    }
}

void find_contention(Conclusion run) {
    // Taking a free lock lasts tens of nanoseconds, most of them Keel's own.
    constexpr uint64_t uncontended_ns = 150;
    run.checked("waits for locks");
    for (const Row& lock : run.rows("openmp_locks")) {
        const std::string kind = lock["kind"].text();
        const std::string thing = kind.ends_with("lock") ? "a lock"
                                  : kind == "critical"
                                      ? "a critical section"
                                      : "an " + kind.substr(0, kind.find('_')) + " section";
        Finding finding{.kind = "lock_contention",
                        .cause = cause_of(kind, lock),
                        .where = lock["location"].text(),
                        .precedence = in_region,
                        .line_intro = intro_for(lock)};
        if (2 * lock["unfinished_wait_ns"].integer() > lock["wait_ns"].integer()) {
            finding.kind = "lock_not_released";
            finding.what = "this may be a deadlock: when the trace ends, threads have waited " +
                           run.time(lock["unfinished_wait_ns"]) + " in total for " + thing +
                           ", and are still waiting";
            finding.advice =
                "look for the thread that holds it in the table \"Unfinished\", and make all "
                "threads take their locks in the same order";
        } else if (lock["wait_ns"].integer() <= lock["count"].integer() * uncontended_ns) {
            continue;
        } else if (kind.starts_with("ordered")) {
            finding.what =
                "the iterations of an ordered loop run one after another: threads wait " +
                run.time(lock["wait_ns"]) + " in total for their turn";
            finding.advice =
                "move work out of the ordered part of the loop, or find a loop whose iterations "
                "are independent";
        } else {
            finding.what = "threads compete for " + thing + ": they take it " +
                           run.count(lock["count"].integer(), "time") + ", and wait " +
                           run.time(lock["wait_ns"]) + " for it in total";
            finding.advice =
                "replace it with a reduction, an atomic operation or a private copy for each "
                "thread, or do less work while holding it";
        }
        run.finding(finding);
    }
}

void find_task_faults(Conclusion run) {
    constexpr double most_busy_share = 0.8;
    if (run.rows("openmp_tasks").empty()) return;
    run.checked("OpenMP tasks that are too small or too few");
    if (const uint64_t tasks = run.sum("openmp_totals", "small_tasks"))
        run.finding({.kind = "small_tasks",
                     .cause = "small tasks",
                     .what = "the tasks are too small: " + run.count(tasks, "task") + " run for " +
                             run.time(run.sum("openmp_totals", "small_task_ns") / tasks) +
                             " on average, so scheduling them costs more than their work",
                     .where = leaders(run, "openmp_tasks", "location", "ran"),
                     .advice = "give each task more work (grainsize, final), or call the function "
                               "directly, without a task, when the problem is small",
                     .precedence = in_region,
                     .line_intro = intro_for(run.rows("openmp_tasks"))});
    for (const Row& region : run.rows("openmp_regions")) {
        if (region["tasking_ns"].integer() == 0) continue;
        const double busy = region["tasking_work_ns"].real() / region["tasking_ns"].real();
        if (busy > most_busy_share * region["threads"].real()) continue;
        run.finding({.kind = "low_parallelism",
                     .cause = cause_of("tasks", region),
                     .what = "there is too little parallelism: the tasks keep only " +
                             run.format(std::round(10 * busy) / 10, KEEL_UNIT_NUMBER) + " of " +
                             run.count(region["threads"].integer(), "thread") +
                             " busy, and the others wait",
                     .where = "the tasks at " +
                              leaders(run, "openmp_tasks", "location", "work_ns") +
                              ", in the region at " + region["location"].text(),
                     .advice = "create more tasks before each taskwait, shorten the chain of "
                               "dependences between them, or split the longest task",
                     .precedence = in_region,
                     .line_intro = intro_for(region)});
    }
}

void find_overhead(Conclusion run) {
    run.checked("the cost of starting OpenMP regions");
    std::string what =
        "OpenMP overhead: the runtime spends this time waking threads and passing barriers, as the "
        "program enters parallel regions " +
        run.count(run.sum("openmp_regions", "count"), "time");
    std::string advice =
        "merge small parallel regions into larger ones, remove barriers with nowait, and use no "
        "more threads than there are free cores";
    // A thread without a core joins its region late, and the events show that only as overhead.
    const uint64_t core_wait_ns = run.sum("sampled_programs", "core_wait_ns");
    if (2 * core_wait_ns > run.sum("openmp_regions", "overhead_ns")) {
        what =
            "OpenMP overhead, or a lack of cores: threads are late to start their regions and to "
            "pass barriers, and they waited " +
            run.time(core_wait_ns) + " for a core in total";
        advice = "first find out what else uses those cores; if this finding remains, " + advice;
    }
    run.finding({.kind = "openmp_overhead",
                 .cause = "overhead",
                 .what = what,
                 .where = "mostly in " + leaders(run, "openmp_regions", "location", "overhead_ns"),
                 .advice = advice,
                 .precedence = in_region,
                 .least_share = least_share_of_the_usual,
                 .line_intro = intro_for(run.rows("openmp_regions"))});
}

void find_serial(Conclusion run, uint64_t threads) {
    // With a GPU at work, that time may not be the threads' to win back.
    if (!run.rows("kernels").empty() || !run.rows("gpu_idle").empty()) return;
    run.checked("serial code");
    Finding finding{.kind = "serial",
                    .what = "the code is serial: one thread works while " +
                            std::to_string(threads - 1) + (threads == 2 ? " waits" : " wait"),
                    .advice =
                        "parallelise that code, or make it a task that runs alongside the work of "
                        "a parallel region",
                    .precedence = outside_regions,
                    .least_share = least_share_of_the_usual};
    const auto stretches = run.rows("openmp_serial");
    const uint64_t all_ns = run.sum("openmp_serial", "total_ns");
    if (std::ranges::none_of(
            stretches, [&](const Row& row) { return 2 * row["total_ns"].integer() >= all_ns; })) {
        // No one place stands out, but together they may matter.
        finding.cause = "serial\n";
        finding.cause_is_prefix = true;
        finding.where = "after " + leaders(run, "openmp_serial", "location", "total_ns");
        return run.finding(finding);
    }
    for (const Row& stretch : stretches) {
        finding.cause = cause_of("serial", stretch);
        finding.where = "after " + stretch["location"].text();
        run.finding(finding);
    }
}

}  // namespace

void conclude(Conclusion run) {
    const uint64_t serial_ns = run.sum("openmp_serial", "total_ns");
    if (const uint64_t parallel_ns = run.sum("openmp_totals", "parallel_ns"))
        run.footer("openmp_regions",
                   "Work and waits add up all threads. The time lost to imbalance is wall time: "
                   "what the region would save if its threads had equal work. Serial time, "
                   "outside regions: " +
                       run.time(serial_ns) + " (" +
                       run.format(static_cast<double>(serial_ns) /
                                      static_cast<double>(serial_ns + parallel_ns),
                                  KEEL_UNIT_FRACTION) +
                       ").");
    if (!run.rows("openmp_imbalance").empty())
        run.footer("openmp_imbalance",
                   "The lost time is how much longer the busiest thread works than the average "
                   "one. The others wait for it at the next barrier.");
    const uint64_t threads = run.sum("openmp_totals", "threads");
    if (threads < 2) return;
    find_serial(run, threads);
    if (std::ranges::none_of(run.rows("openmp_regions"),
                             [](const Row& region) { return region["threads"].integer() > 1; }))
        return;
    if (run.sum("openmp_totals", "barriers") == 0) {
        run.notice("no ompt.sync_region_wait was recorded, so waits at barriers count as work");
    } else {
        find_imbalance(run);
        find_task_faults(run);
        find_overhead(run);
    }
    find_contention(run);
}

}  // namespace keel::openmp
