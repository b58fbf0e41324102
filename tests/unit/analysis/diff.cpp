// keel diff on scripted times.
#include <analysis/diff.hpp>

#include "script.hpp"

using namespace script;
using Names = std::vector<std::string>;

namespace {

/// In each of 20 steps, each rank has a region, serial code, a write and a barrier.
struct ComparedJob {
    uint64_t region_ns = 50 * ms;
    uint64_t serial_ns = 0;
    uint64_t write_ns = 0;
    uint64_t barrier_ns = 0;
    int64_t ranks = 1;

    [[nodiscard]] Report report() const {
        Run run;
        for (int64_t rank = 0; rank < ranks; ++rank) {
            Process& process = run.process(0, rank);
            uint64_t& now_ns = process.end_ns;
            const auto add = [&](uint64_t ns, Type type, const Values& values) {
                if (ns != 0) process.thread().span(now_ns, now_ns + ns, type, values);
                now_ns += ns;
            };
            for (int step = 0; step < 20; ++step) {
                if (region_ns != 0) process.thread().begin(now_ns, region, {0x10});
                add(region_ns, share, {1, 0, 0x10});
                if (region_ns != 0) process.thread().end(now_ns);
                now_ns += serial_ns;
                add(write_ns, plain, {process.name("checkpoint")});
                add(barrier_ns, mpi, {process.name("MPI_Barrier")});
            }
        }
        return run.report();
    }
};

analysis::Diff diff_of(const ComparedJob& before, const ComparedJob& after) {
    return compare(before.report(), after.report());
}

}  // namespace

TEST_CASE("diff finds a slowdown that is all in serial code") {
    const analysis::Diff diff = diff_of({}, {.serial_ns = 100 * ms});
    CHECK(diff.slower_by(0.1) == Names{"wall time", "serial code"});
    CHECK(rows_of(diff.overall).at(0).number("change") == 2);
    CHECK_CONTAINS(to_text(diff, 200), "the run took 1.00 s, and now 3.00 s: 3 times as slow");
    CHECK(diff.slower_by(2.01).empty());
}

TEST_CASE("diff compares runs with different numbers of ranks by elapsed time") {
    const analysis::Diff diff =
        diff_of({.region_ns = 130 * ms}, {.region_ns = 40 * ms, .ranks = 4});
    CHECK(diff.slower_by(0).empty());
    const Row change = rows_of(diff.changes).at(0);
    CHECK(change.text("verdict") == "faster");
    CHECK(change.number("speed_up") == doctest::Approx(3.25));
    CHECK(change.integer("new_total_ns") == 4 * change.integer("new_ns"));
}

TEST_CASE("diff compares runs with different numbers of threads by their busiest") {
    const auto report_for = [](uint32_t threads) {
        Run run;
        Process& process = run.process(1200 * ms / threads);
        for (uint32_t thread = 0; thread < threads; ++thread)
            process.thread(thread).span(0, process.end_ns, range, {process.name("work")});
        return run.report();
    };
    CHECK(rows_of(compare(report_for(1), report_for(4)).changes).at(0).number("speed_up") == 4);
}

TEST_CASE("diff of a pure MPI trace and itself passes, and more waiting fails") {
    const ComparedJob job{.region_ns = 0, .serial_ns = 40 * ms, .barrier_ns = 10 * ms, .ranks = 2};
    CHECK(diff_of(job, job).comparable);
    CHECK(diff_of(job, job).slower_by(0).empty());
    CHECK(diff_of(job, {.region_ns = 0, .serial_ns = 40 * ms, .barrier_ns = 30 * ms, .ranks = 2})
              .slower_by(0.1) == Names{"wall time", "waiting in MPI", "mpi.api: MPI_Barrier"});
}

TEST_CASE("diff judges any plugin's spans, and a wait by what it costs the run") {
    CHECK(diff_of({.write_ns = 2 * ms}, {.write_ns = 4 * ms}).slower_by(0.1) ==
          Names{"io.write: checkpoint"});
    CHECK(diff_of({.barrier_ns = ms}, {.barrier_ns = 3 * ms}).slower_by(0.1).empty());
    CHECK(diff_of({.barrier_ns = ms}, {.region_ns = 10 * ms, .barrier_ns = 20 * ms})
              .slower_by(0.1)
              .empty());
}
