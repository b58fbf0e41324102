// Verdicts on real OpenMP and MPI programs. The exact figures are tested on scripted times, in
// tests/unit/analysis; these show that the real runtimes' events lead to the same verdicts.
#include "../mpi/launchers.hpp"

using namespace testing;

namespace {

struct Verdict {
    explicit Verdict(const std::string& name)
        : trace(
              {.program = {built("omp-verdicts"), name}, .env = {{"OMP_WAIT_POLICY", "passive"}}}),
          report(trace.report()) {
        // These programs sleep in place of work, and other tests take their cores. Neither is a
        // verdict on OpenMP.
        Json& findings = report["findings"];
        findings.erase(std::remove_if(findings.begin(), findings.end(),
                                      [](const Json& finding) {
                                          return finding["kind"] == "blocking_line" ||
                                                 finding["kind"] == "waiting_for_core";
                                      }),
                       findings.end());
    }

    [[nodiscard]] std::string first_kind() const {
        return report["findings"].empty() ? "" : report["findings"][0]["kind"];
    }

    /// The regions' work must be what the program measured of itself.
    void check_work() const {
        double work_ns = 0;
        for (const Json& region : report["openmp_regions"])
            work_ns += region["work_ns"].get<double>();
        CHECK_MESSAGE(work_ns == doctest::Approx(std::stod(trace.result().out)).epsilon(0.15),
                      trace.result().err);
    }

    Trace trace;
    Json report;
};

/// The text from the headline to the end of the first table of statistics.
std::string opening_of(const std::string& text) {
    const size_t begin = text.find("mpi-late: ");
    const size_t end = text.find("\n\n", text.find("Statistics, by total time"));
    REQUIRE_MESSAGE((begin != std::string::npos && end != std::string::npos), text);
    return text.substr(begin, end - begin);
}

/// Two ranks of mpi-late, each under a launcher of its own.
Result run_late_job(const fs::path& trace, const std::string& setting, const std::string& delay) {
    return run(mpirun(2) + Arguments{build_dir() / "bin/keel", "run", "-f", "none", "-o", trace,
                                     "-s", setting, "--", built("mpi-late"), "5", "1", delay});
}

}  // namespace

TEST_CASE("each uneven loop of a region is named") {
    if (!present(built("omp-verdicts"))) return;
    const Verdict verdict("two_loops");
    verdict.check_work();
    const Json& findings = verdict.report["findings"];
    REQUIRE(findings.size() >= 2);
    CHECK(findings[0]["time_ns"].get<double>() + findings[1]["time_ns"].get<double>() ==
          doctest::Approx(std::stod(verdict.trace.result().out) / 2).epsilon(0.15));
    CHECK_CONTAINS(findings[0]["where"], "the loop at two_loops (verdicts.c:20)");
    CHECK_CONTAINS(findings[1]["where"], "the loop at two_loops (verdicts.c:22)");
}

TEST_CASE("task programs get findings of their own, and no advice about schedules") {
    if (!present(built("omp-verdicts"))) return;
    for (const auto& [name, kind] :
         {std::pair{"tiny_tasks", "small_tasks"}, {"task_chain", "low_parallelism"}}) {
        const Verdict verdict(name);
        CHECK_MESSAGE(verdict.first_kind() == kind, verdict.trace.result().err);
        CHECK_FALSE(contains(verdict.report["findings"].dump(), "schedule("));
        for (const Json& task : verdict.report["openmp_tasks"])
            CHECK(task["mean_ns"] <= task["max_ns"]);
    }
}

TEST_CASE("waits for dependences and for an ordered loop's turn are no work") {
    if (!present(built("omp-verdicts"))) return;
    const Verdict dependence("dependence");
    dependence.check_work();
    CHECK(dependence.trace.events("ompt.dependence_wait").size() == 1);
    const Verdict ordered("ordered_loop");
    ordered.check_work();
    CHECK(ordered.first_kind() == "lock_contention");
    CHECK_CONTAINS(ordered.trace.result().err,
                   "the iterations of an ordered loop run one after another");
}

TEST_CASE("a region inside one team is work, once") {
    if (!present(built("omp-verdicts"))) return;
    const Verdict verdict("one_team");
    verdict.check_work();
    for (const Json& region : verdict.report["openmp_regions"]) CHECK(region["threads"] >= 1);
    CHECK(verdict.report["openmp_regions"].size() == 2);
}

TEST_CASE("a job's summary in statistics mode equals keel report") {
    if (!present(built("mpi-late"))) return;
    const Scratch scratch;
    const Result job = run_late_job(scratch / "t", "plugins.statistics.enabled=true", "40");
    CHECK(opening_of(job.err) == opening_of(keel({"report", scratch / "t"}).out));
    CHECK_CONTAINS(job.err, "statistics only: 12 events");
}

TEST_CASE(
    "a rank that was left out is not judged, and its launcher does not say that no rank matched") {
    if (!present(built("mpi-late"))) return;
    const Scratch scratch;
    const Result job = run_late_job(scratch / "t", "plugins.recording.ranks=[1]", "100");
    CHECK_CONTAINS(job.err, "Ranks, by compute time");
    CHECK_FALSE(contains(job.err, "slow rank"));
    CHECK_FALSE(contains(job.err, "no rank matched"));
    CHECK(json_report(scratch / "t")["ranks"].size() == 1);
}

TEST_CASE("a program that failed says so first, also later and in a diff") {
    if (!present(built("omp-verdicts"))) return;
    const Trace trace({{"sh", "-c", "$0 one_team; exit 3", built("omp-verdicts")}});
    CHECK(trace.result().status == 3);
    CHECK(trace.result().err.starts_with("keel: failed: sh exited with status 3\n"));
    CHECK(trace.report_text().starts_with("failed: sh exited with status 3\n"));
    CHECK(trace.report()["failures"] == Json{"sh exited with status 3"});
    CHECK_CONTAINS(keel({"diff", trace.directory(), trace.directory()}).out,
                   "the new run failed: sh exited");
    CHECK(Trace({{"true"}}).report()["failures"].empty());

    const Trace sound({{built("omp-verdicts"), "one_team"}});
    const Result gate = keel({"diff", sound.directory(), trace.directory(), "--fail-above", "1e6"});
    CHECK(gate.status == 1);
    CHECK(gate.err == "keel: the new run failed, and the old one did not\n");
    CHECK(keel({"diff", sound.directory(), Trace({{"sleep", "0.1"}}).directory(), "--fail-above",
                "1e6"})
              .err == "keel: the check fails, because the traces have no span in common\n");
    CHECK(keel({"diff", trace.directory(), trace.directory(), "--fail-above", "0"}).status == 0);
}

TEST_CASE("the time before the first event is part of the run") {
    if (!present(built("omp-verdicts"))) return;
    const Verdict verdict("late_start");
    CHECK(verdict.report["duration_ns"] >= 700'000'000);
    REQUIRE(verdict.first_kind() == "serial");
    CHECK(verdict.report["findings"][0]["time_ns"] >= 600'000'000);
    const std::string where = verdict.report["findings"][0]["where"];
    CHECK(where.starts_with("late_start (verdicts.c:96)"));
    CHECK(where.ends_with("; after the program's start"));
}
