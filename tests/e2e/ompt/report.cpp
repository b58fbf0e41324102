// The report's OpenMP tables, against what planted.c measured of itself.
#include "common.hpp"

using namespace testing;

namespace {

double measured(const Trace& trace, const char* key) {
    double sum = 0;
    for (const Json& line : parse_lines(trace.result().out)) sum += line.value(key, 0.0);
    return sum;
}

/// The planted times are hundreds of milliseconds, far more than waking a thread takes.
doctest::Approx about(double ns) { return doctest::Approx(ns).epsilon(0.15); }

Json row_of(const Json& table, const char* key, const Json& value) {
    for (const Json& row : table)
        if (row[key] == value) return row;
    FAIL("no row with ", key, " ", value.dump(), " in ", table.dump());
    return {};
}

// Threads that spin while they wait would take the processors from those that are being timed.
const Environment passive{{"OMP_WAIT_POLICY", "passive"}};

Trace planted(const char* scene, const char* program = "omp-planted") {
    return Trace({{built(program), scene}, replace_libgomp, Via::keel_run, passive});
}

/// The slower thread works about three times as long as the other.
void check_lopsided(const Trace& trace, int runs) {
    const Json report = trace.report();
    REQUIRE(report["openmp_regions"].size() == 1);
    const Json& region = report["openmp_regions"][0];
    const double work = measured(trace, "work");
    const double wait = measured(trace, "wait");
    CHECK(region["function"] == "lopsided");
    CHECK(region["count"] == runs);
    CHECK(region["threads"] == 2);
    CHECK(region["work_ns"].get<double>() == about(work));
    CHECK(region["barrier_wait_ns"].get<double>() == about(wait));
    CHECK(region["imbalance_ns"].get<double>() == about(wait / 2));
    CHECK(region["imbalance"].get<double>() * 1e3 == about(wait / (work + wait) * 1e3));
    const Json serial = row_of(report["openmp_serial"], "function", "lopsided");
    CHECK(serial["count"] == runs);
    CHECK(serial["total_ns"].get<double>() == about(measured(trace, "serial")));
}

}  // namespace

TEST_CASE("planted imbalance is measured, and serial time is not waiting") {
    for (const char* program : {"omp-planted", "omp-planted-gcc"}) {
        if (!present(built(program))) continue;
        const Trace trace = planted("imbalance", program);
        check_lopsided(trace, 2);
        for (const char* part :
             {"lopsided (planted.c:", "barrier wait", "imbalance", "Serial time"})
            CHECK_CONTAINS(trace.result().err, part);
    }
}

TEST_CASE("a program killed in serial code has no worker still waiting") {
    if (!present(built("omp-planted"))) return;
    const Trace trace = planted("killed-serial");
    CHECK(trace.result().status == 137);
    check_lopsided(trace, 1);
}

TEST_CASE("a program killed inside a region shows the wait so far") {
    if (!present(built("omp-planted"))) return;
    const Trace trace = planted("killed-inside");
    const Json region = trace.report()["openmp_regions"].at(0);
    CHECK(region["barrier_wait_ns"].get<double>() == about(measured(trace, "wait")));
    CHECK(region["imbalance"] > 0.35);
}

TEST_CASE("tasks that run inside a barrier are work") {
    if (!present(built("omp-planted"))) return;
    const Trace trace = planted("tasks");
    const Json report = trace.report();
    const double work = measured(trace, "work");
    const Json region = report["openmp_regions"].at(0);
    CHECK(region["work_ns"].get<double>() == about(work));
    const Json tasks = report["openmp_tasks"].at(0);
    CHECK(tasks["function"] == "tasks");
    CHECK(tasks["count"] == 8);
    CHECK(tasks["work_ns"].get<double>() == about(work));
}

TEST_CASE("waiting for a lock is neither work nor barrier wait") {
    if (!present(built("omp-planted"))) return;
    const Trace trace = planted("contended");
    const Json report = trace.report();
    const double wait = measured(trace, "wait");
    const Json region = report["openmp_regions"].at(0);
    CHECK(region["lock_wait_ns"].get<double>() == about(wait));
    CHECK(region["work_ns"].get<double>() < 1.5 * measured(trace, "held"));

    const Json& locks = report["openmp_locks"];
    REQUIRE(locks.size() == 3);
    CHECK(locks[0]["wait_ns"].get<double>() == about(wait));
    double held = 0;
    for (const Json& lock : locks) held += lock["held_ns"].get<double>();
    CHECK(held == about(measured(trace, "held")));
    const Json failed_test = row_of(locks, "kind", "test_lock");
    CHECK(failed_test["count"] == 0);
    CHECK(failed_test["wait_ns"] == 0);
}

TEST_CASE("a program killed in the wait for a lock is told of a deadlock, not of contention") {
    if (!present(built("omp-planted"))) return;
    const Json findings = planted("never-released").report()["findings"];
    CHECK_CONTAINS(row_of(findings, "kind", "lock_not_released")["where"], "never_released");
    CHECK_FALSE(contains(findings.dump(), "lock_contention"));
}

TEST_CASE("the time between nested regions is not serial") {
    if (!present(built("omp-planted"))) return;
    const Json report = planted("nested").report();
    const Json outer = row_of(report["openmp_regions"], "count", 2);
    CHECK(row_of(report["openmp_regions"], "count", 4)["line"] > outer["line"]);
    CHECK(report["openmp_serial"].size() == 2);
    CHECK(row_of(report["openmp_serial"], "line", outer["line"])["count"] == 2);
}

TEST_CASE("regions that were overwritten do not become serial time") {
    if (!present(built("omp-load"))) return;
    const Trace trace({{built("omp-load"), "regions", "1", "100000"},
                       "[buffer]\nsize = \"1MiB\"\nwhen_full = \"overwrite\""});
    const Json report = trace.report();
    CHECK(report["lost"] > 0);
    REQUIRE(report["openmp_serial"].size() == 1);
    CHECK(report["openmp_serial"][0]["function"] == "regions");
}
