// Sharing the runtime with subscribers and other tools, and programs that use libgomp.
#include <sched.h>

#include "common.hpp"

using namespace testing;

namespace {

constexpr long depend_tasks = 3 * 232;  // in "depend 12"

Environment guest_library() { return {{"OMP_TOOL_LIBRARIES", built("libomp-guest.so")}}; }

size_t occurrences(const std::string& text, const std::string& part) {
    size_t count = 0;
    for (size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at) ++count;
    return count;
}

/// Runs the `main` of places.c from a library that Python loads.
Arguments python_loading_libgomp() {
    return {"python3", "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1]).main(1, 0)",
            built("libomp-places-gcc.so")};
}

}  // namespace

TEST_CASE("another OMPT tool still runs, with slots of its own") {
    if (!present(built("omp-load"))) return;
    const Via via = either_way();
    const std::string guest = built("libomp-guest.so");
    const std::string core = build_dir() / "lib/libkeel.so";
    for (const auto& [program, env] : std::vector<std::pair<std::string, Environment>>{
             {"omp-linked-tool", {}},
             {"omp-load", {{"LD_PRELOAD", guest}}},
             {"omp-load", {{"OMP_TOOL_LIBRARIES", "/missing.so::" + core + ":" + guest}}}}) {
        INFO(program, " with ", Json(env).dump());
        const Trace trace({{built(program), "depend", "3", "12"}, "", via, env});
        CHECK(printed(trace, "wrong") == 0);
        CHECK(printed(trace, "regions") == 1);
        CHECK(printed(trace, "tasks") == depend_tasks);
        CHECK(printed(trace, "completed") == depend_tasks);
        CHECK(trace.events("ompt.task").size() == depend_tasks);
        for (const Json& edge : trace.events("ompt.task_dependence"))
            CHECK(edge["args"]["src_task"] < edge["args"]["sink_task"]);
    }
}

TEST_CASE("a tool that uses the older target callbacks sees what it sees alone") {
    if (!present(built("omp-target"))) return;
    // Without Keel's help, Debian's libomptarget needs this to report anything.
    Environment env = guest_library();
    env["LD_LIBRARY_PATH"] = LLVM_LIB_DIR;
    const Result alone = run({built("omp-target")}, env);
    const Trace trace({{built("omp-target")}, "", Via::keel_run, guest_library()});
    CHECK(printed(trace, "submits") == 3);
    CHECK(trace.result().out == alone.out);
    CHECK(trace.events("ompt.target_submit").size() == 3);
}

TEST_CASE("a tool inside the program wins, and the user is told") {
    if (!present(built("omp-own-tool"))) return;
    const Trace trace({{built("omp-own-tool"), "regions", "2", "3"}, "", either_way()});
    CHECK(printed(trace, "regions") == 3);
    CHECK_CONTAINS(trace.result().err, "omp-own-tool comes before Keel");
}

TEST_CASE("a subscriber has its own slots, beside ours and another tool's") {
    if (!present(built("omp-load"))) return;
    const Trace trace({{built("omp-load"), "depend", "3", "12"},
                       "[plugins.omp-subscriber]",
                       either_way(),
                       guest_library()});
    CHECK_CONTAINS(trace.result().out, "guest: wrong=0 ");
    CHECK_CONTAINS(trace.result().out, "subscriber: wrong=0 ");
    CHECK(printed(trace, "matches") == depend_tasks + 3);
    CHECK(printed(trace, "late_slot") == -1);
    CHECK(printed(trace, "outside") == 0);
}

TEST_CASE("a span that was open when the runtime started does not cut the thread short") {
    if (!present(built("omp-load"))) return;
    const Trace trace({{built("omp-load"), "regions", "1", "1"},
                       "[plugins.omp-subscriber]",
                       Via::keel_run,
                       {{"OUTER_SPAN", "1"}}});
    const Json outer = trace.events("omp-subscriber.outer").at(0);
    CHECK(trace.events("ompt.parallel").at(0)["parent"] == outer["id"]);
    CHECK(end_of(trace.events("ompt.thread").at(0)) > end_of(outer));
    CHECK(end_of(trace.events("ompt.implicit_task", "initial_task").at(0)) > end_of(outer));
}

TEST_CASE("slots take no memory for tasks that have ended") {
    if (!present(built("omp-load"))) return;
    const auto peak_kib = [](const char* tasks) {
        const Trace trace({{built("omp-load"), "producer", "2", tasks},
                           "[events]\nexclude = [\"*\"]\n[plugins.omp-subscriber]",
                           Via::preload});
        CHECK(printed(trace, "matches") == std::stol(tasks) + 2);
        return printed(trace, "peak_kib");
    };
    // Keeping them all would take 50 MiB.
    CHECK(peak_kib("500000") - peak_kib("1000") < 8 * 1024);
}

TEST_CASE("a program on libgomp runs, and the user is told why it gave no events") {
    if (!present(built("omp-places-gcc"))) return;
    const Via via = either_way();
    for (const Arguments& program : {Arguments{built("omp-places-gcc")},
                                     Arguments{"sh", "-c", "\"$0\"; true", built("omp-places-gcc")},
                                     python_loading_libgomp()}) {
        const Trace trace({program, "", via});
        INFO(program.front(), ": ", trace.result().err);
        CHECK(trace.result().status == 0);
        CHECK(occurrences(trace.result().err, "replace_libgomp=true") == 1);
        CHECK(trace.events("ompt.parallel").empty());
    }
}

TEST_CASE("libgomp is replaced under a script and in Python too") {
    if (!present(built("omp-places-gcc"))) return;
    for (const Arguments& program : {Arguments{"sh", "-c", "\"$0\"; true", built("omp-places-gcc")},
                                     python_loading_libgomp()}) {
        const Trace trace({program, replace_libgomp});
        CHECK(trace.events("ompt.parallel").size() == 3);
        CHECK(!contains(trace.result().err, "libgomp"));
    }
}

TEST_CASE("a program that replacing libgomp would break is refused before it starts") {
    if (!present(built("omp-detach-gcc"))) return;
    const Via via = either_way();
    for (const Arguments& program : {Arguments{built("omp-detach-gcc")},
                                     Arguments{"sh", "-c", "\"$0\"", built("omp-detach-gcc")}}) {
        const Trace trace({program, replace_libgomp, via, libomp_for(via)});
        CHECK(trace.result().status == 2);
        CHECK(trace.result().out.empty());
        CHECK_CONTAINS(trace.result().err, "omp_fulfill_event");
    }
}

TEST_CASE("replacing libgomp leaves bound threads all their processors") {
    if (!present(built("omp-planted-gcc"))) return;
    cpu_set_t allowed;
    REQUIRE(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    const Trace trace({{built("omp-planted-gcc"), "processors"},
                       replace_libgomp,
                       Via::keel_run,
                       {{"OMP_PROC_BIND", "true"}}});
    CHECK(Json::parse(trace.result().out)["processors"] == CPU_COUNT(&allowed));
}

TEST_CASE("the user is told when OMP_TOOL switches tools off") {
    if (!present(built("omp-load"))) return;
    const Trace trace(
        {{built("omp-load"), "regions", "2", "1"}, "", either_way(), {{"OMP_TOOL", "disabled"}}});
    CHECK_CONTAINS(trace.result().err, "OMP_TOOL is \"disabled\"");
}

TEST_CASE("the doctor names the runtime, and what stops it from reporting") {
    if (!present(built("omp-load"))) return;
    const std::string found = keel({"doctor"}, {{"OMP_TOOL", "disabled"}}).out;
    CHECK_CONTAINS(found, "libomp.so.5");
    CHECK_CONTAINS(found, "unset OMP_TOOL");
}
