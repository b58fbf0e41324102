// The table of ranks, and slow ranks, on scripted times.
#include "script.hpp"

using namespace script;

namespace {

/// In each step of 100 ms it computes, and then waits at a barrier. Only steps from `first` to
/// `last` are recorded.
Process& add_rank(Run& run, uint64_t compute_ns, uint64_t first = 0, uint64_t last = 10) {
    Process& process = run.process(1000 * ms, std::ssize(run.processes));
    if (first == 0) process.thread().span(0, 0, mpi, {process.name("MPI_Init")});
    for (uint64_t step = first; step < last; ++step)
        process.thread().span(step * 100 * ms + compute_ns, (step + 1) * 100 * ms, mpi,
                              {process.name("MPI_Barrier")});
    return process;
}

}  // namespace

TEST_CASE("a slow rank costs its excess over the median rank") {
    Run run;
    for (const uint64_t compute_ns : {10 * ms, 100 * ms, 20 * ms}) add_rank(run, compute_ns);
    const Report report = run.report();
    CHECK(findings_of(report) == found("slow_rank", 800 * ms, "rank 1 on host"));
    CHECK(row_with(report, "ranks", "rank", "0").integer("mpi_ns") == 900 * ms);
    CHECK(findings_of(run.report(200 * ms, 400 * ms)) ==
          found("slow_rank", 160 * ms, "rank 1 on host"));
}

TEST_CASE("a rank that was not recorded is not judged") {
    Run run;
    run.process(1000 * ms, 0).thread().emit(0, 1000 * ms, paused, {8, by_window});
    add_rank(run, 90 * ms);
    const Report report = run.report();
    CHECK(findings_of(report) == "");
    CHECK(only_row(report, "ranks").integer("rank") == 1);
}

TEST_CASE("ranks are compared over the time that was recorded") {
    Run run;
    for (const uint64_t compute_ns : {10 * ms, 100 * ms}) {
        Thread& thread = add_rank(run, compute_ns, 5, 8).thread();
        thread.emit(0, 450 * ms, paused, {by_window, by_window});
        thread.emit(850 * ms, 0, paused, {by_window, by_window});
    }
    const Report report = run.report();
    // Until its first call in the window, a rank may be inside one that was not recorded.
    CHECK(row_with(report, "ranks", "rank", "0").integer("duration_ns") == 290 * ms);
    CHECK(row_with(report, "ranks", "rank", "0").integer("mpi_ns") == 270 * ms);
    CHECK(row_with(report, "ranks", "rank", "1").integer("compute_ns") == 200 * ms);
    CHECK(findings_of(report) ==
          found("slow_rank", 200 * ms - 13'793'103, "rank 1 on host"));  // 20 / 290 of 200
}

TEST_CASE("a GPU that is idle while its rank waits for a slow one is not a second finding") {
    Run run;
    for (const uint64_t compute_ns : {200 * ms, 1000 * ms}) {
        Process& process = run.process(1001 * ms, std::ssize(run.processes));
        process.thread().span(0, 0, mpi, {process.name("MPI_Init")});
        process.launch(0, 0, compute_ns);
        process.thread().span(compute_ns, 1000 * ms, mpi, {process.name("MPI_Barrier")});
        process.launch(1000 * ms, 1000 * ms, 1001 * ms);
    }
    const Report report = run.report();
    CHECK(findings_of(report) == found("slow_rank", 800 * ms, "rank 1 on host"));
    CHECK(report.findings[0].also == std::vector<std::string>{"gpu_idle"});
}
