// However a program ends, what it had recorded is in the trace.
#include <unistd.h>

#include <csignal>
#include <random>
#include <trace/reader.hpp>

#include "fault_case.hpp"

using namespace faults;

namespace {

/// So that some of 30,000 marks are in the log and some only in the buffer.
const std::string small_buffer = "buffer.size = '256KiB'";

const Environment no_workers{{"OMP_THREAD_LIMIT", "1"}, {"KMP_WARNINGS", "0"}};

void signal_group(ProgramRun& attempt, int signal) { kill(-attempt.process().pid(), signal); }

/// A killed process takes a moment to let go of its buffer.
void wait_until_gone(const ProgramRun& attempt) {
    for (int i = 0; i < 1000 && contains(attempt.account().gaps, "still running"); ++i)
        usleep(10000);
}

}  // namespace

TEST_CASE("exit, _exit, a crash or a handled abort inside a region loses nothing") {
    if (!programs_exist()) return;
    const Tracer tracer = each_tracer();
    for (const std::string how : {"exit", "_exit", "segv", "abort"}) {
        CAPTURE(how);
        const ReportedTotals account =
            compare_and_count({scenario(how, 30000), small_buffer}, tracer);
        CHECK(account.lost == 0);
        CHECK(account.complete == (how == "exit"));
    }
}

TEST_CASE("pthread_exit in main ends the program with its last thread") {
    if (!programs_exist()) return;
    // OpenMP's idle workers would keep it alive, with Keel or without.
    CHECK(compare_and_count({scenario("pthread_exit", 30000), small_buffer, no_workers},
                            each_tracer())
              .complete);
}

TEST_CASE("exit from a signal handler, at any point of recording, neither hangs nor loses") {
    if (!programs_exist()) return;
    for (long microseconds = 100; microseconds < 3000; microseconds += 97) {
        ProgramRun attempt({scenario("alarm", microseconds), "buffer.size = '64KiB'", no_workers},
                           Tracer::preload);
        REQUIRE(attempt.result().status == 5);
        CHECK(attempt.account().written.marks - attempt.made().marks <= 1);
    }
}

TEST_CASE("Ctrl-C loses nothing") {
    if (!programs_exist()) return;
    const FaultCase interrupted{.program = scenario("hang", 30000),
                                .config = small_buffer,
                                .meanwhile = [](ProgramRun& it) { signal_group(it, SIGINT); }};
    const ReportedTotals account = compare_and_count(interrupted, each_tracer());
    CHECK(account.lost == 0);
    CHECK_CONTAINS(account.gaps, "ended inside");
}

TEST_CASE("SIGTERM and then SIGKILL to the whole group, as from a scheduler, loses nothing") {
    if (!programs_exist()) return;
    const auto out_of_time = [](ProgramRun& it) {
        signal_group(it, SIGTERM);
        REQUIRE(it.process().wait_for_output("handled"));
        usleep(100000);  // a launcher that repeated the signal would have by now
        signal_group(it, SIGKILL);
        if (it.traced()) wait_until_gone(it);
    };
    const ReportedTotals account = compare_and_count(
        {.program = scenario("stubborn", 30000), .config = small_buffer, .meanwhile = out_of_time},
        each_tracer());
    CHECK(account.lost == 0);
    CHECK_FALSE(account.complete);
}

TEST_CASE("when the launcher alone is killed, the program goes on and its trace is whole") {
    if (!programs_exist()) return;
    const auto orphan = [](ProgramRun& it) { kill(it.process().pid(), SIGKILL); };
    ProgramRun attempt(
        {.program = scenario("wait", 30000), .config = small_buffer, .meanwhile = orphan},
        Tracer::keel_run);
    CHECK(attempt.result().status == 137);
    attempt.go();
    REQUIRE(attempt.process().wait_for_output("done"));
    wait_until_gone(attempt);
    CHECK(attempt.account().written.marks == 60004);
    CHECK(attempt.account().complete);
    CHECK(fs::is_empty(attempt.node_local()));
}

TEST_CASE(
    "a node that is wiped after a kill loses at most its last second, and the trace says so") {
    if (!programs_exist()) return;
    ProgramRun attempt({scenario("hang", 100)}, each_tracer());
    REQUIRE(attempt.process().wait_for_output("waiting"));
    fs::path log;
    for (const auto& entry : fs::directory_iterator(attempt.trace()))
        if (entry.path().extension() == ".log") log = entry.path();
    for (int i = 0; i < 600 && !contains(read_file(log), "made"); ++i) usleep(100000);
    usleep(1100000);
    signal_group(attempt, SIGKILL);
    attempt.result();
    REQUIRE(fs::remove_all(attempt.node_local()) == 2);

    const ReportedTotals account = attempt.account();
    CHECK(account.written.marks == attempt.made().marks);
    CHECK_FALSE(account.complete);
    CHECK_CONTAINS(account.gaps, "may be missing");
}

TEST_CASE("keel collect empties the node of a killed run's buffer") {
    if (!programs_exist()) return;
    ProgramRun attempt({scenario("segv", 30000), small_buffer}, Tracer::preload);
    attempt.result();
    REQUIRE_FALSE(fs::is_empty(attempt.node_local()));
    CHECK_CONTAINS(testing::keel({"collect", attempt.trace()}).err, "collected: 1 of 1\n");
    CHECK(fs::is_empty(attempt.node_local()));
    CHECK(attempt.account().written.marks == attempt.made().marks);
}

TEST_CASE("SIGKILL at 1000 random moments leaves 1000 traces with every committed event") {
    if (!programs_exist()) return;
    std::mt19937 random(3);
    const FaultCase busy{scenario("hang", 300000), "buffer.size = '128KiB'"};
    for (int round = 0; round < 1000; ++round) {
        CAPTURE(round);
        ProgramRun attempt(busy, Tracer::preload);
        // The moments run from when the trace is being opened to when the program waits.
        while (!fs::exists(attempt.trace() / "keel-run")) usleep(50);
        usleep(random() % (round % 4 == 0 ? 1000 : 8000));
        const pid_t pid = attempt.process().pid();
        kill(pid, SIGKILL);
        attempt.result();
        fs::remove("/dev/shm/__KMP_REGISTERED_LIB_" + std::to_string(pid) + "_" +
                   std::to_string(getuid()));  // libomp's

        if (round % 2 == 0) CHECK(keel::trace::close_trace(attempt.trace()).empty());
        if (round % 2 == 0) CHECK(fs::is_empty(attempt.node_local()));
        uint64_t marks = 0;
        keel::trace::Reader reader(attempt.trace());
        reader.for_each(KEEL_ORDER_ANY, [&](const keel_event& event) {
            marks += std::string_view(event.schema->kind) == "marker.mark";
            return true;
        });
        // Each of two threads may have committed a mark that it had not yet counted.
        REQUIRE(marks - attempt.made().marks <= 2);
    }
}
