// The OpenMP tables and findings on scripted times.
#include <testing/sample_script.hpp>

#include "script.hpp"

using namespace script;

namespace {

void even_work(Process& process, uint64_t begin_ns, uint64_t end_ns, uint64_t code = region_code) {
    parallel(
        process, begin_ns, end_ns,
        [&](Thread& thread, uint64_t) {
            thread.span(end_ns, end_ns, omp_wait, {last_barrier, code});
        },
        code);
}

/// A process of 100 ms, with 1,000 regions whose threads are all at the barrier for the last 30 us.
void add_short_regions(Run& run) {
    Process& process = run.process(100 * ms);
    for (uint64_t ns = 0; ns < 100 * ms; ns += 100 * us)
        parallel(process, ns, ns + 100 * us, [&](Thread& thread, uint64_t) {
            thread.span(ns + 70 * us, ns + 100 * us, omp_wait, {last_barrier, region_code});
        });
}

}  // namespace

TEST_CASE("two loops that are uneven in opposite ways are both found") {
    Run run;
    parallel(run.process(1000 * ms), 0, 1000 * ms, [](Thread& thread, uint64_t index) {
        thread.span(0, index == 0 ? 600 * ms : 0, loop, {0x20});
        thread.span(index == 0 ? 600 * ms : 0, 600 * ms, omp_wait, {barrier, 0x20});
        thread.span(600 * ms, index == 1 ? 1000 * ms : 600 * ms, loop, {0x30});
        thread.span(index == 1 ? 1000 * ms : 600 * ms, 1000 * ms, omp_wait,
                    {last_barrier, region_code});
    });
    const Report report = run.report();
    CHECK(findings_of(report) ==
          found("imbalance", 300 * ms, "the loop at 0x20, in the region at 0x10") +
              found("imbalance", 200 * ms, "the loop at 0x30, in the region at 0x10"));
    CHECK(only_row(report, "openmp_regions").number("imbalance") == 0.5);
}

TEST_CASE("a queue at a lock is contention, and not imbalance") {
    Run run;
    parallel(run.process(1000 * ms), 0, 1000 * ms, [](Thread& thread, uint64_t index) {
        thread.span(0, index * 500 * ms, acquire, {0x40});
        thread.instant(index * 500 * ms, acquired, {0x40});
        thread.span((index + 1) * 500 * ms, 1000 * ms, omp_wait, {last_barrier, region_code});
    });
    CHECK(findings_of(run.report()) == found("lock_contention", 500 * ms, "0x40"));
}

TEST_CASE("of two loops with no barrier between them, the uneven one is named") {
    Run run;
    parallel(run.process(1000 * ms), 0, 1000 * ms, [](Thread& thread, uint64_t index) {
        thread.span(0, 600 * ms, loop, {0x20});
        thread.span(600 * ms, index == 0 ? 1000 * ms : 600 * ms, loop, {0x30});
        thread.span(index == 0 ? 1000 * ms : 600 * ms, 1000 * ms, omp_wait,
                    {last_barrier, region_code});
    });
    CHECK(findings_of(run.report()) ==
          found("imbalance", 200 * ms, "the loop at 0x30, in the region at 0x10"));
}

TEST_CASE("serial code that is spread over many places is one finding") {
    Run run;
    Process& process = run.process(1000 * ms);
    for (uint64_t place = 0; place < 10; ++place)
        even_work(process, place * 100 * ms, (place * 100 + 40) * ms, 0x100 + place);
    const Report report = run.report();
    REQUIRE(report.findings.size() == 1);
    CHECK(report.findings[0].kind == "serial");
    CHECK(report.findings[0].time_ns == 600 * ms);
}

TEST_CASE("a wait for a lock that never ends may be a deadlock") {
    Run run;
    Process& process = run.process(1000 * ms);
    process.is_killed = true;
    parallel(process, 0, 0, [](Thread& thread, uint64_t index) {
        index == 0 ? thread.begin(100 * ms, acquire, {0x40})
                   : thread.begin(100 * ms, omp_wait, {last_barrier, region_code});
    });
    CHECK(findings_of(run.report()) == found("lock_not_released", 900 * ms, "0x40"));
}

TEST_CASE("overhead is the time in which no thread of a team works") {
    Run run;
    add_short_regions(run);
    CHECK(findings_of(run.report()) == found("openmp_overhead", 30 * ms, "mostly in 0x10"));
}

TEST_CASE("threads that waited for a core are not said to pay only the runtime's overhead") {
    const auto report_with = [](keel_activity worker_activity) {
        Run run;
        add_short_regions(run);
        testing::SampleScript samples(origin_ns);
        samples.process(1, 0);
        for (const uint64_t tid : {101, 102})
            samples.spend(tid, 0, 20, worker_activity, "solve", 5);
        samples.spend(103, 0, 20, KEEL_SLEEPING, "heartbeat", 9);
        samples.write(run.directory());
        return to_text(run.report(), 500, 20);
    };
    CHECK_CONTAINS(report_with(KEEL_RUNNING), "OpenMP overhead: the runtime spends this time");
    const std::string crowded = report_with(KEEL_WAITING_FOR_CORE);
    CHECK_CONTAINS(crowded, "OpenMP overhead, or a lack of cores");
    CHECK_CONTAINS(crowded, "they waited 40.0 ms for a core");
    CHECK_CONTAINS(crowded, "; 3 threads were sampled");
}

TEST_CASE("serial code leaves out MPI, and a window's shares are of the window") {
    Run run;
    Process& process = run.process(3000 * ms);
    even_work(process, 0, 500 * ms);
    process.thread().span(1500 * ms, 2000 * ms, mpi, {process.name("MPI_Barrier")});
    even_work(process, 2500 * ms, 3000 * ms);
    CHECK(findings_of(run.report()) == found("serial", 1500 * ms, "after 0x10"));
    CHECK(only_row(run.report(), "openmp_serial").integer("total_ns") == 1500 * ms);

    const Report window = run.report(1000 * ms, 1030 * ms);
    CHECK(findings_of(window) == found("serial", 30 * ms, "after 0x10"));
    CHECK_CONTAINS(to_text(window, 200, 20), "30.0 ms (100% of the run)");
}

TEST_CASE("MPI inside a region is a wait, and no imbalance or overhead") {
    Run run;
    Process& process = run.process(1000 * ms);
    parallel(process, 0, 1000 * ms, [&](Thread& thread, uint64_t index) {
        if (index == 0) thread.span(200 * ms, 1000 * ms, mpi, {process.name("MPI_Recv")});
        thread.span(index == 0 ? 1000 * ms : 200 * ms, 1000 * ms, omp_wait,
                    {last_barrier, region_code});
    });
    const Report report = run.report();
    CHECK(findings_of(report) == "");
    CHECK(only_row(report, "openmp_regions").integer("work_ns") == 400 * ms);
    CHECK(only_row(report, "openmp_regions").integer("outside_wait_ns") == 800 * ms);
    CHECK_CONTAINS(to_summary(report, 200),
                   "No finding. Keel checked for these problems, and none takes enough of the run "
                   "to report: serial code; "
                   "uneven work");
}

TEST_CASE("tiny tasks are told to use a cut-off") {
    Run run;
    parallel(run.process(10 * ms), 0, 10 * ms, [](Thread& thread, uint64_t index) {
        thread.begin(0, omp_wait, {last_barrier, region_code});
        for (uint64_t i = 0; i < 5000; ++i)
            thread.span(2 * i * us, (2 * i + 1) * us, task, {1 + i + 5000 * index, 0x50});
        thread.end(10 * ms);
    });
    const Report report = run.report();
    CHECK(findings_of(report) == found("small_tasks", 10 * ms, "0x50"));
    CHECK_CONTAINS(report.findings[0].what, "10,000 tasks run for 1.00 us");
    CHECK_CONTAINS(report.findings[0].advice, "more work");
}

TEST_CASE("a chain of tasks has too little parallelism, and a task's parts add up") {
    Run run;
    parallel(run.process(1000 * ms), 0, 1000 * ms, [](Thread& thread, uint64_t index) {
        thread.begin(0, omp_wait, {last_barrier, region_code});
        for (uint64_t i = 0; i < 10; ++i) {
            if (index == 0) thread.span(i * 100 * ms, (i * 100 + 10) * ms, task, {1, 0x50});
            if (index == 1)
                thread.span((i * 100 + 10) * ms, (i + 1) * 100 * ms, task, {2 + i, 0x60});
        }
        thread.end(1000 * ms);
    });
    const Report report = run.report();
    CHECK(findings_of(report) ==
          found("low_parallelism", 500 * ms, "the tasks at 0x60, 0x50, in the region at 0x10"));
    CHECK(row_with(report, "openmp_tasks", "location", "0x50").integer("max_ns") == 100 * ms);
    CHECK_FALSE(testing::contains(to_text(report, 200, 20), "schedule"));
}

TEST_CASE("the work of a nested region counts once") {
    Run run;
    Process& process = run.process(300 * ms);
    process.thread().begin(0, region, {0x70});
    process.thread().begin(0, share, {1, 0, 0});
    even_work(process, 0, 300 * ms);
    for (int i = 0; i < 2; ++i) process.thread().end(300 * ms);
    const Report report = run.report();
    CHECK(findings_of(report) == "");
    CHECK(row_with(report, "openmp_regions", "location", "0x10").integer("work_ns") == 600 * ms);
    CHECK(row_with(report, "openmp_regions", "location", "0x70").integer("work_ns") == 0);
    CHECK(row_with(report, "openmp_regions", "location", "0x70").integer("threads") == 1);
}
