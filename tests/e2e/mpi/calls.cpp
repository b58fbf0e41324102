// What mpi-tracer records, and what the report makes of it.
#include "launchers.hpp"

using namespace testing;

namespace {

std::string either_family() {
    std::string family;
    SUBCASE("Open MPI") { family = "openmpi"; }
    SUBCASE("MPICH") { family = "mpich"; }
    return family;
}

/// A line "name peer tag bytes" for each of the rank's calls, with "-" for null. Repeats are left
/// out if `once`.
std::string calls_of(const Trace& trace, int rank, bool once = false) {
    std::string text;
    for (const Json& event : trace.events("mpi.api")) {
        if (event["rank"] != rank) continue;
        std::string line = event["name"].get<std::string>().substr(4);
        for (const char* field : {"peer", "tag", "bytes"})
            line += " " + (event["args"][field].is_null() ? "-" : event["args"][field].dump());
        if (!once || !text.ends_with(line + "\n")) text += line + "\n";
    }
    return text;
}

Json slow_rank(const Json& report) { return row_with(report["findings"], "kind", "slow_rank"); }

/// By the program's own clock: how much longer the slowest rank worked than the median one.
double true_excess_ns(const Trace& trace) {
    std::vector<double> worked_ns;
    for (const Json& line : parse_lines(trace.result().out)) worked_ns.push_back(line["worked_ns"]);
    REQUIRE(worked_ns.size() == 4);
    std::ranges::sort(worked_ns);
    return worked_ns[3] - worked_ns[1];
}

}  // namespace

TEST_CASE("C calls have their bytes and a world rank as peer") {
    const std::string family = either_family();
    if (!present(built("mpi-calls-" + family))) return;
    const Trace trace({mpirun(2, family) + Arguments{built("mpi-calls-" + family)}});
    REQUIRE_MESSAGE(trace.result().status == 0, trace.result().err);

    CHECK(calls_of(trace, 0, true) ==
          "Init - - -\nComm_split - - -\nBcast 1 - 44\nAllreduce - - 48\nAllgather - - 52\n"
          "Allgatherv - - 12\nScatter 0 - 56\nAlltoall - - 120\nAlltoallv - - 20\n"
          "Ialltoallw - - 10\nWaitall - - -\nSendrecv 1 20 8\n"
          "Send 1 1 12\nSsend 1 2 40\nIsend 1 3 8\nWaitall - - -\n"
          "Send 1 4 16\nSend 1 5 20\nSend 1 6 24\nSend 1 7 28\nSend - 8 0\nComm_free - - -\n"
          "Rsend 0 30 -\nFinalize - - -\n");
    CHECK(calls_of(trace, 1, true) ==
          "Init - - -\nComm_split - - -\nBcast 1 - 44\nAllreduce - - 48\nAllgather - - 52\n"
          "Allgatherv - - 8\nScatter 0 - 56\nAlltoall - - 120\nAlltoallv - - 20\n"
          "Ialltoallw - - 10\nWaitall - - -\nSendrecv 0 20 8\n"
          "Recv 0 1 12\nRecv 0 2 40\nIrecv 0 3 -\nWaitall 0 3 800\n"
          "Irecv 0 99 -\nIrecv 0 4 -\nWaitany 0 4 16\nIrecv 0 5 -\nWaitsome 0 5 20\nCancel - - "
          "-\nWait - - -\n"
          "Probe 0 6 -\nIrecv 0 6 -\nTestall 0 6 24\nIrecv - 7 -\nComm_free - - -\nWait 0 7 28\n"
          "Rsend 0 30 -\nFinalize - - -\n");
    CHECK(trace.events("mpi.api", "MPI_Rsend").at(0)["args"]["result"] != 0);
    CHECK(trace.events("mpi.api", "MPI_Bcast").at(0)["args"]["comm_size"] == 2);
    const Json sends = row_with(trace.report()["mpi_calls"], "name", "MPI_Isend");
    CHECK(sends["count"] == 100);
    CHECK(sends["bytes"] == 800);
}

TEST_CASE("each Fortran binding's calls are recorded once") {
    const std::string family = either_family();
    if (!present(built("mpi-bindings-" + family))) return;
    const Trace trace({mpirun(2, family) + Arguments{built("mpi-bindings-" + family)}});
    REQUIRE_MESSAGE(trace.result().status == 0, trace.result().err);
    CHECK(calls_of(trace, 0) ==
          "Init - - -\nSend 1 1 16\nBarrier - - -\nSend 1 2 16\nAllreduce - - 32\nSend 1 3 16\n"
          "Finalize - - -\n");
    CHECK(calls_of(trace, 1) ==
          "Init - - -\nIrecv - 1 -\nWait 0 1 16\nBarrier - - -\nIrecv - 2 -\nWait 0 2 16\n"
          "Allreduce - - 32\nIrecv - 3 -\nWait 0 3 16\nFinalize - - -\n");
}

TEST_CASE("polls that find nothing are recorded on request") {
    if (!present(built("mpi-calls-openmpi"))) return;
    const Trace trace({mpirun(2) + Arguments{built("mpi-calls-openmpi")},
                       "[plugins.mpi-tracer]\nempty_polls = true"});
    CHECK(trace.events("mpi.api", "MPI_Test").size() == 10);
}

TEST_CASE("another PMPI tool still runs") {
    if (!present(built("libmpi-tool.so"))) return;
    std::string preload;
    SUBCASE("before the shim") { preload = "$0:$LD_PRELOAD"; }
    SUBCASE("after the shim") { preload = "$LD_PRELOAD:$0"; }
    const Trace trace({mpirun(1) + Arguments{"sh", "-c", "LD_PRELOAD=" + preload + " exec $1 0",
                                             built("libmpi-tool.so"), built("mpi-late")}});
    CHECK_CONTAINS(trace.result().out, "the other tool ran");
    CHECK(trace.events("mpi.api", "MPI_Allreduce").size() == 4);
}

TEST_CASE("mpi4py, which loads MPI late and privately, is traced") {
    if (!present("/usr/lib/python3/dist-packages/mpi4py")) return;
    const Trace trace({mpirun(2) + Arguments{"/usr/bin/python3", "-c",
                                             "from mpi4py import MPI\n"
                                             "MPI.COMM_WORLD.Bcast(bytearray(24), root=1)"}});
    REQUIRE_MESSAGE(trace.result().status == 0, trace.result().err);
    CHECK_CONTAINS(calls_of(trace, 0), "Bcast 1 - 24\n");
}

TEST_CASE("a solver's stand-in for MPI and the real one each keep their callers") {
    if (!present("/usr/lib/python3/dist-packages/mpi4py")) return;
    const Trace trace({mpirun(1) + Arguments{"/usr/bin/python3", "-c",
                                             "import ctypes, sys\n"
                                             "solver = ctypes.CDLL(sys.argv[1])\n"
                                             "before = solver.solve()\n"
                                             "from mpi4py import MPI\n"
                                             "print(before, solver.solve())\n"
                                             "MPI.COMM_WORLD.Bcast(bytearray(8))",
                                             built("libmpi-solver.so")}});
    CHECK(trace.result().out == "42 42\n");
    CHECK_CONTAINS(calls_of(trace, 0), "Bcast 0 - 8\n");
}

TEST_CASE("the shim is harmless without Keel or its plugin") {
    if (!present(built("mpi-calls-openmpi"))) return;
    const std::string shim = build_dir() / "lib/keel/shims/libkeel-mpi.so";
    const Arguments job = mpirun(2) + Arguments{built("mpi-calls-openmpi")};
    const Result alone = run(job, {{"LD_PRELOAD", shim}});
    CHECK(alone.status == 0);
    CHECK(alone.err == "");

    const Trace off({.program = job,
                     .config = "[plugins.mpi-tracer]\nenabled = false",
                     .env = {{"LD_PRELOAD", shim}}});
    CHECK(off.result().status == 0);
    CHECK(off.events("mpi.api").empty());
}

TEST_CASE("under the core alone an MPI program gets a notice") {
    if (!present(built("mpi-late"))) return;
    const Trace trace(
        {.program = mpirun(1) + Arguments{built("mpi-late"), "0"}, .via = Via::preload});
    CHECK(trace.result().status == 0);
    CHECK_CONTAINS(trace.result().err, "the program uses MPI, whose calls were not recorded");
}

TEST_CASE("the late rank is named, and not those that wait for it") {
    if (!present(built("mpi-late"))) return;
    const Trace trace({mpirun(4) + Arguments{built("mpi-late"), "20", "2", "200"}});
    const Json report = trace.report();
    const Json finding = slow_rank(report);
    REQUIRE_MESSAGE(!finding.is_null(), trace.report_text());
    const std::string host = report["ranks"][0]["host"];
    CHECK(finding["where"].get<std::string>().starts_with("rank 2 on " + host + ", in main"));
    CHECK(finding["time_ns"].get<double>() == doctest::Approx(true_excess_ns(trace)).epsilon(0.1));
    CHECK(row_with(report["ranks"], "rank", 0)["mpi_ns"] >
          row_with(report["ranks"], "rank", 2)["mpi_ns"]);
    CHECK_CONTAINS(trace.result().err, "slow rank");
}

TEST_CASE("no rank is named once the work is even") {
    if (!present(built("mpi-late"))) return;
    const Trace trace({mpirun(4) + Arguments{built("mpi-late"), "200"}});
    if (true_excess_ns(trace) > 40e6) return skip("the machine itself held one rank up");
    CHECK(trace.report()["ranks"].size() == 4);
    CHECK(slow_rank(trace.report()).is_null());
}

TEST_CASE("RCCL and NCCL kernels are communication, except while other kernels run") {
    const Trace trace(
        {{"sh", "-c", "for r in 0 1 2; do RANK=$r WORLD_SIZE=3 $0; done", built("mpi-kernels")}});
    const Json report = trace.report();
    for (const int rank : {0, 1, 2}) {
        const Json row = row_with(report["ranks"], "rank", rank);
        CHECK(row["duration_ns"] == 100'000'000);
        CHECK(row["gpu_communication_ns"] == 70'000'000);
        CHECK(row["compute_ns"] == (rank == 1 ? 80'000'000 : 40'000'000));
    }
    CHECK(slow_rank(report)["time_ns"] == 40'000'000);
    CHECK_CONTAINS(slow_rank(report)["where"].get<std::string>(), "rank 1 on");
}
