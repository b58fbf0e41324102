// Who waits for whom in real jobs, against the programs' own timers.
#include <set>

#include "launchers.hpp"

using namespace testing;

namespace {

Recording job_of(const std::string& mode, const std::string& family = "openmpi", int ranks = 2) {
    return {mpirun(ranks, family) + Arguments{built("mpi-waits-" + family), mode}};
}

double sum_of(const Json& rows, const char* column, const char* where = nullptr,
              const Json& value = {}) {
    double sum = 0;
    for (const Json& row : rows)
        if (where == nullptr || row[where] == value) sum += row[column].get<double>();
    return sum;
}

/// A rank that loses its core between two polls still waits, although it is not in MPI. The time is
/// that from the end of each span of polls to the rank's next poll.
double time_between_polls(const Trace& trace) {
    std::vector<Json> polls = trace.events("mpi.polling");
    for (const Json& call : trace.events("mpi.api", "MPI_Test")) polls.push_back(call);
    std::ranges::sort(polls, {}, [](const Json& poll) { return poll["begin_ns"].get<uint64_t>(); });
    double ns = 0;
    for (size_t i = 1; i < polls.size(); ++i)
        if (polls[i - 1]["kind"] == "mpi.polling")
            ns += polls[i]["begin_ns"].get<double>() - polls[i - 1]["end_ns"].get<double>();
    return ns;
}

/// MPI takes as long to start as the machine makes it, which could push a planted wait under a
/// twentieth of the run.
Json findings_after_start(const Trace& trace, const Json& report) {
    uint64_t started_ns = report["begin_ns"];
    for (const Json& call : trace.events("mpi.api", "MPI_Init"))
        started_ns = std::max(started_ns, call["end_ns"].get<uint64_t>());
    const std::string from = std::to_string(started_ns - report["begin_ns"].get<uint64_t>()) + "ns";
    return Json::parse(
        keel({"report", trace.directory(), "--json", "--from", from}).out)["findings"];
}

/// Returns the report.
Json check_waits(const Trace& trace, const std::string& kind, const std::string& finding,
                 const std::string& culprit = "refine (waits.c:") {
    REQUIRE_MESSAGE(trace.result().status == 0, trace.result().err);
    Json report = trace.report();
    INFO(trace.report_text());
    const double waited_ns = sum_of(parse_lines(trace.result().out), "waited_ns");
    CHECK(sum_of(report["ranks"], "mpi_ns") >= 0.9 * waited_ns);
    // A busy machine adds waits of other kinds, but cannot take away the 400 ms that are planted.
    CHECK(sum_of(report["rank_waits"], "wait_ns", "kind", kind) > 250e6);
    CHECK(sum_of(report["rank_waits"], "wait_ns") <=
          sum_of(report["ranks"], "mpi_ns") + time_between_polls(trace));
    CHECK(sum_of(report["rank_waits"], "wait_ns", "kind", "not matched") == 0);
    CHECK(sum_of(report["breakdown"], "time_ns") == report["recorded_ns"]);
    CHECK_CONTAINS(row_with(findings_after_start(trace, report), "kind", finding).dump(), culprit);
    return report;
}

}  // namespace

TEST_CASE("waits: a delay that moves is charged to the line that was late") {
    if (!present(built("mpi-waits-openmpi"))) return;
    const Trace trace(job_of("moving"));
    check_waits(trace, "collective", "collective_wait");
    CHECK_CONTAINS(trace.result().err, "Where the time went");
}

TEST_CASE("waits: a late sender, to a receive from any source or a persistent one") {
    if (!present(built("mpi-waits-openmpi"))) return;
    for (const char* mode : {"late_sender", "persistent"}) {
        const Json report = check_waits(Trace(job_of(mode)), "late sender", "late_sender");
        CHECK(row_with(report["traffic"], "from_rank", 1)["bytes"] == 5 * sizeof(int));
    }
}

TEST_CASE("waits: a late receiver") {
    if (!present(built("mpi-waits-openmpi"))) return;
    check_waits(Trace(job_of("late_receiver")), "late receiver", "late_receiver");
}

TEST_CASE("waits: ranks that take turns") {
    if (!present(built("mpi-waits-openmpi"))) return;
    check_waits(Trace(job_of("chain", "openmpi", 3)), "serialised", "serialised_ranks",
                "chain (waits.c:");
}

TEST_CASE("waits: polling is waiting, without an event for each poll") {
    if (!present(built("mpi-waits-openmpi"))) return;
    const Trace trace(job_of("polling"));
    check_waits(trace, "late sender", "late_sender");
    CHECK(trace.events("mpi.api", "MPI_Test").size() == 10);
    CHECK(trace.events("mpi.polling").size() < 1000);
}

TEST_CASE("waits: windows, files and large counts, without the library's inner calls") {
    if (!present(built("mpi-waits-openmpi")) || !present(built("mpi-waits-mpich"))) return;
    check_waits(Trace(job_of("fence")), "collective", "collective_wait");
    check_waits(Trace(job_of("large", "mpich")), "collective", "collective_wait");
    const Json report =
        check_waits(Trace(job_of("file", "mpich")), "collective", "collective_wait");
    std::set<std::string> calls;
    for (const Json& call : report["mpi_calls"]) calls.insert(call["name"]);
    CHECK(calls == std::set<std::string>{"MPI_Barrier", "MPI_File_close", "MPI_File_open",
                                         "MPI_File_write_at_all", "MPI_Finalize", "MPI_Init"});
}

TEST_CASE("waits: a hung job's report has each rank's peer, tag and line, and the cycle") {
    if (!present(built("mpi-waits-openmpi"))) return;
    const Trace trace(job_of("hang"));
    const Json report = trace.report();
    for (const int rank : {0, 1}) {
        const Json row = row_with(report["blocked_ranks"], "rank", rank);
        CHECK(row["waits_for"] == "rank " + std::to_string(1 - rank));
        CHECK(row["tag"] == "7");
        CHECK_CONTAINS(row["location"].dump(), "hang (waits.c:");
    }
    CHECK_CONTAINS(trace.result().err, "in a cycle: 0 -> 1 -> 0");
}

TEST_CASE("waits: tasks that share a report give the JSON of one process") {
    if (!present(built("mpi-waits-openmpi")) || !present(built("mpi-waits-mpich"))) return;
    const Trace trace(job_of("chain", "openmpi", 3));
    const Arguments report{build_dir() / "bin/keel", "report", "--json", trace.directory()};
    const std::string alone = run(report).out;
    REQUIRE(!alone.empty());
    CHECK(run(mpirun(3) + report).out == alone);
    CHECK(run(mpirun(2, "mpich") + report).out == alone);
    // Inside one rank's script, it must not wait for the other ranks.
    CHECK(run(mpirun(2) +
              Arguments{"sh", "-c", R"([ $OMPI_COMM_WORLD_RANK = 0 ] || "$@"; :)", "-"} + report)
              .out == alone);
}
