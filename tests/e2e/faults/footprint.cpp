// Disk, address space and stack are the program's resources too.
#include <sstream>
#include <testing/traces.hpp>

#include "fault_case.hpp"

using namespace faults;

namespace {

/// The numbers that the program printed, on lines of their own.
std::vector<long> figures_of(ProgramRun& attempt) {
    REQUIRE_MESSAGE(attempt.result().status == 0, attempt.result().err);
    std::vector<long> figures;
    std::istringstream lines(attempt.result().out);
    for (std::string line; std::getline(lines, line);)
        if (line != "waiting") figures.push_back(std::stol(line));
    return figures;
}

/// Runs the command with the trace on a disk of this size, and copies the trace out afterwards.
std::string on_disk_of(const std::string& size) {
    return R"(mkdir "the trace" && unshare -rm sh -c 'mount -t tmpfs -o size=)" + size +
           R"( none "the trace" && "$@"; cp -r "the trace" copy' sh "$@"; cp -r copy/. "the trace")";
}

bool can_mount() {
    const bool can = run({"unshare", "-rm", "true"}).status == 0;
    if (!can) skip("no mount namespace to be had");
    return can;
}

}  // namespace

TEST_CASE("no event needs more than 2 KiB of the caller's stack") {
    if (!programs_exist()) return;
    const Tracer tracer = each_tracer();
    for (const std::string config :
         {"", "buffer.size = '64KiB'", "buffer.size = '64KiB'\nbuffer.when_full = 'overwrite'",
          "plugins.statistics = {}", "plugins.recording.ranges = ['deep']"}) {
        CAPTURE(config);
        ProgramRun attempt({footprint("stack", 100000), config}, tracer);
        const std::vector<long> bytes = figures_of(attempt);
        REQUIRE(bytes.size() == 2);
        CHECK(bytes[0] <= 2048);
        CHECK(bytes[1] <= 2048);
    }
}

TEST_CASE("recording adds at most its buffer and 16 MB of address space") {
    if (!programs_exist()) return;
    const Tracer tracer = each_tracer();
    const auto pause_and_go = [](ProgramRun& it) {
        if (it.traced()) CHECK(testing::keel({"pause", it.trace()}).status == 0);
        it.go();
    };
    // Keel's threads must not get stacks of the usual size either.
    const FaultCase fault_case{
        .program = footprint("address-space", 200),
        .meanwhile = pause_and_go,
        .script = R"sh(ulimit -s $(ulimit -Hs | sed s/unlimited/500000/); exec "$@")sh",
        .traces_io = false};
    ProgramRun alone(fault_case, Tracer::none);
    ProgramRun traced(fault_case, tracer);
    const long added_bytes = 1024 * (figures_of(traced).at(0) - figures_of(alone).at(0));
    CHECK(added_bytes > 32 << 20);
    CHECK(added_bytes <= (32 << 20) + 16'000'000);
    CHECK(traced.account().written.marks == 1 + 200 * 5000);
}

TEST_CASE("workers that record one event and do not exit leave under 100 KB each") {
    if (!programs_exist()) return;
    ProgramRun attempt({footprint("workers", 100)}, each_tracer());
    CHECK(figures_of(attempt).at(0) < 100 * 100'000);
    const ReportedTotals account = attempt.account();
    CHECK(account.written.marks == 100);
    CHECK_MESSAGE(account.complete, account.gaps);
    CHECK(fs::is_empty(attempt.node_local()));
}

TEST_CASE("the last quarter of a small disk is left to the program, and the loss is counted") {
    if (!programs_exist() || !can_mount()) return;
    const Tracer tracer = each_tracer();
    const std::string beside = "rmdir ../node; ln -s 'a b/the trace' ../node; ";
    for (const std::string& start : {std::string(), beside}) {
        CAPTURE(start);
        const auto attempt = compare({.program = footprint("fill-disk", 1'000'000),
                                      .config = "buffer.size = '4MiB'",
                                      .script = start + on_disk_of("16m")},
                                     tracer);
        CHECK(attempt->result().out == "3145728\n");
        if (!start.empty() && tracer == Tracer::preload) continue;  // its buffer was copied, too
        const ReportedTotals account = attempt->account();
        CHECK(account.lost > 0);
        const int last_io_calls = can_trace_io() ? 5 : 0;
        CHECK(account.written.marks + account.lost == 1'000'000 + last_io_calls);
        CHECK_CONTAINS(testing::keel({"report", attempt->trace()}).out, "output.keep_free");
    }
}

TEST_CASE("output.keep_free moves the margin, and a process that finds no room at all is named") {
    if (!programs_exist()) return;
    ProgramRun attempt({footprint("kill", 10), "output.keep_free = '1000000GiB'"}, each_tracer());
    CHECK_CONTAINS(attempt.result().err, "nearly full");
    const ReportedTotals account = attempt.account();
    CHECK_FALSE(account.complete);
    CHECK_CONTAINS(account.gaps, "faults-footprint (pid ");
    CHECK_CONTAINS(account.gaps, "nearly full");
}

TEST_CASE("with no room for the buffer's file, waiting loses nothing and a kill admits its loss") {
    if (!programs_exist() || !can_mount()) return;
    const std::string script = R"(exec unshare -rm sh -c '
        mount -t tmpfs -o size=64k none ../node && "$@"; cp ../node/* . 2>/dev/null' sh "$@")";
    ProgramRun exits({.program = footprint("wait", 200000),
                      .meanwhile = [](ProgramRun& it) { it.go(); },
                      .script = script},
                     Tracer::keel_run);
    exits.result();
    CHECK(exits.account().written.marks == 400000);
    CHECK(exits.account().complete);

    ProgramRun killed({.program = footprint("kill", 200000), .script = script}, Tracer::keel_run);
    killed.result();
    CHECK_FALSE(killed.account().complete);
    CHECK_CONTAINS(killed.account().gaps, "in the process's memory only");
}

TEST_CASE("valgrind finds no leak and no error in a program that records") {
    if (!programs_exist() || !present("/usr/bin/valgrind")) return;
    ProgramRun attempt({{"valgrind", "-q", "--leak-check=full", "--error-exitcode=9",
                         built("faults-confined"), "10000"}},
                       Tracer::keel_run);
    CHECK(attempt.result().status == 0);
    CHECK(attempt.result().err == "");
    CHECK(attempt.account().written.marks == 10000);
}
