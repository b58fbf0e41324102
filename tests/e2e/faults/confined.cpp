// Programs that give up descriptors, privileges or their view of the files.
#include <unistd.h>

#include "fault_case.hpp"

using namespace faults;

namespace {

FaultCase confined(Arguments steps) {
    steps.insert(steps.begin(), built("faults-confined"));
    return {steps};
}

bool is_root() {
    if (geteuid() != 0) skip("only root can act as another user");
    return geteuid() == 0;
}

}  // namespace

TEST_CASE("a program with no descriptor to spare loses nothing, in its children either") {
    if (!programs_exist()) return;
    if (close_range(~0U, ~0U, 0) != 0) return skip("this system refuses close_range");
    const auto attempt = compare(confined({"nofile", "100000", "fork", "1000"}), each_tracer());
    CHECK(attempt->account().written.marks == 101000);
    CHECK(attempt->account().complete);
}

TEST_CASE("a process that can no longer reach the trace goes on, and its child is a named gap") {
    if (!programs_exist() || !is_root()) return;
    const Tracer tracer = each_tracer();
    for (const std::string step : {"setuid", "chroot"}) {
        CAPTURE(step);
        const auto attempt = compare(confined({"1000", step, "200000", "fork", "10"}), tracer);
        for (int reading = 0; reading < 2; ++reading) {  // the first may move the notice
            const ReportedTotals account = attempt->account();
            CHECK(account.written.marks == 201000);
            CHECK_FALSE(account.complete);
            CHECK_CONTAINS(account.gaps, "faults-confined (pid ");
            CHECK_CONTAINS(account.gaps, step == "setuid" ? "Permission denied" : "new root");
        }
        CHECK(fs::is_empty(attempt->node_local()));
        if (step == "chroot") CHECK(fs::is_empty(attempt->file("jail")));
    }
}

TEST_CASE("a process that is confined before its first event is a named gap, in a copy too") {
    if (!programs_exist() || !is_root()) return;
    for (const std::string step : {"setuid", "chroot"}) {
        CAPTURE(step);
        const auto attempt = compare(confined({step, "10"}), Tracer::keel_run);
        CHECK_FALSE(attempt->account().complete);
        // The notice is now a file of the trace, so it holds under another run's ID as well.
        write_file(attempt->trace() / "keel-run", "another\n");
        CHECK_CONTAINS(attempt->account().gaps, "could not open its trace");
    }
}

TEST_CASE("events for which there is no memory are counted, or their process is named") {
    if (!programs_exist()) return;
    const auto late = compare(confined({"1000", "thread-nomemory", "1000"}), Tracer::keel_run);
    CHECK(late->result().err == "");
    CHECK(late->account().written.marks == 2000);
    CHECK(late->account().lost == 10);

    const auto early = compare(confined({"thread-nomemory"}), Tracer::keel_run);
    CHECK(early->account().lost == 10);
    FaultCase unopened = confined({"0", "nomemory", "10"});
    unopened.traces_io = false;
    CHECK_FALSE(compare(unopened, Tracer::keel_run)->account().complete);
}

TEST_CASE("unshare and setns work as they do with one thread, and recording goes on") {
    if (!programs_exist()) return;
    if (run({"unshare", "-rm", "true"}).status != 0) return skip("no mount namespace to be had");
    const Tracer tracer = each_tracer();
    for (const std::string step : {"unshare", "unshare-pids", "unshare-nonsense", "setns"}) {
        CAPTURE(step);
        const auto attempt = compare(confined({"1000", step, "200000"}), tracer);
        if (step == "unshare") CHECK_CONTAINS(attempt->result().out, "unshare: ok");
        CHECK(attempt->account().written.marks == 201000);
        CHECK(attempt->account().complete);
    }
}
