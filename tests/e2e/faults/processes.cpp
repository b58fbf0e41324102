// Children, daemons and threads.
#include <unistd.h>

#include <climits>

#include "fault_case.hpp"

using namespace faults;

namespace {
const std::string small_buffer = "buffer.size = '1MiB'";
}

TEST_CASE("children of threads that record get their own records, however they are made") {
    if (!programs_exist()) return;
    const Tracer tracer = each_tracer();
    for (const std::string how : {"fork", "fork-exec", "vfork", "posix_spawn"}) {
        CAPTURE(how);
        const ReportedTotals account = compare_and_count({scenario(how, 3), small_buffer}, tracer);
        CHECK(account.processes == 1 + 4 * 3);
        CHECK_MESSAGE(account.complete, account.gaps);
    }
}

TEST_CASE("the fork handlers of a library that came before Keel may record") {
    if (!programs_exist()) return;
    const FaultCase forking{.program = scenario("fork", 2),
                            .config = small_buffer,
                            .env = {{"FAULTS_AT_FORK", "1"}},
                            .traces_io = false};
    const ReportedTotals account = compare_and_count(forking, each_tracer());
    CHECK(account.lost == 4 * 2);  // the one in each child, before its trace can open
}

TEST_CASE("a fork that bypasses libc gets its own records too") {
    if (!programs_exist()) return;
    CHECK(compare_and_count({scenario("raw-fork", 2), small_buffer}, each_tracer()).processes == 3);
}

TEST_CASE("exec in the same pid keeps what came before it") {
    if (!programs_exist()) return;
    const ReportedTotals account =
        compare_and_count({scenario("exec", 30000), small_buffer}, each_tracer());
    CHECK(account.processes == 2);
    CHECK(account.lost == 0);
}

TEST_CASE("a program that closes every descriptor and moves away keeps its own files and errno") {
    if (!programs_exist()) return;
    CHECK(compare_and_count({scenario("tidy", 100000), small_buffer}, each_tracer()).complete);
}

TEST_CASE("Keel takes none of the program's descriptor numbers, even for a moment or in a write") {
    if (!programs_exist()) return;
    if (close_range(UINT_MAX, UINT_MAX, 0) != 0) return skip("this system refuses close_range");
    const Tracer tracer = each_tracer();
    CHECK(
        compare_and_count({scenario("watch-descriptors", 100000), small_buffer}, tracer).complete);
    CHECK(compare_and_count({scenario("tidy-in-write", 10000), small_buffer, stalling()}, tracer)
              .complete);
}

TEST_CASE("a daemon goes on recording after the launcher has closed the trace") {
    if (!programs_exist()) return;
    ProgramRun daemon({scenario("daemon", 30000), small_buffer}, each_tracer());
    REQUIRE(daemon.process().wait_for_output("waiting"));
    CHECK(daemon.result().status == 0);
    CHECK_CONTAINS(daemon.account().gaps, "still running");

    daemon.go();
    REQUIRE(daemon.process().wait_for_output("errno is kept\nown file has 0 bytes\ndone"));
    for (int i = 0; i < 6000 && !fs::is_empty(daemon.node_local()); ++i) usleep(10000);
    const ReportedTotals account = daemon.account();
    CHECK(account.written.marks == daemon.made().marks);
    CHECK(account.complete);
}

TEST_CASE("Python's multiprocessing works with each start method") {
    if (!programs_exist()) return;
    const Tracer tracer = each_tracer();
    for (const std::string method : {"fork", "spawn", "forkserver"}) {
        CAPTURE(method);
        // Python's handler of SIGCHLD writes to a pipe. If it interrupts a recording call, that
        // write is rightly counted as lost, and would be taken for one of the marks here.
        const FaultCase pool{
            .program = {"/usr/bin/python3", source_dir() / "tests/programs/faults/pool.py",
                        built("libfaults-work.so"), method},
            .config = small_buffer,
            .traces_io = false};
        const ReportedTotals account = compare_and_count(pool, tracer);
        CHECK(account.written.regions == 10);
        CHECK(account.lost == 0);
    }
}

TEST_CASE("10000 short threads lose nothing") {
    if (!programs_exist()) return;
    CHECK(compare_and_count({scenario("short-threads", 10000)}, Tracer::keel_run).complete);
}

TEST_CASE("2000 threads at once, on small stacks, lose nothing") {
    if (!programs_exist()) return;
    CHECK(compare_and_count({scenario("crowd", 2000), small_buffer}, Tracer::keel_run).complete);
}
