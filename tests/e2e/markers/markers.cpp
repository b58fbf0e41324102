#include <testing/traces.hpp>

using namespace testing;

namespace {

constexpr const char* levels = "levels 0 1 1 0, errno kept 1\n";

Json only(const Trace& trace, const std::string& kind, const std::string& name) {
    const std::vector<Json> events = trace.events(kind, name);
    REQUIRE_MESSAGE(events.size() == 1, kind, " ", name, "; the run wrote: ", trace.result().err);
    return events.front();
}

std::string names_of(const Trace& trace, const std::string& kind) {
    std::string names;
    for (const Json& event : trace.events(kind)) names += event["name"].get<std::string>() + ";";
    return names;
}

Json rows_of(const Trace& trace) {
    const Json report = trace.report();
    Json by_name;
    for (const Json& row : report["ranges"]) by_name[row["name"].get<std::string>()] = row;
    return by_name;
}

void check_basics(const Trace& trace) {
    REQUIRE_MESSAGE(trace.result().status == 0, trace.result().err);
    const Json outer = only(trace, "marker.range", "outer");
    const Json inner = only(trace, "marker.range", "inner");
    const Json across = only(trace, "marker.range", "across");
    CHECK(outer["parent"].is_null());
    CHECK(inner["parent"] == outer["id"]);
    CHECK(only(trace, "marker.mark", "here")["parent"] == inner["id"]);
    CHECK(across["tid"] == outer["tid"]);
    CHECK(across["begin_ns"] <= inner["end_ns"]);
    CHECK(across["end_ns"] > outer["end_ns"]);
}

}  // namespace

TEST_CASE("a program linked to either roctx is recorded, and the library still hears it") {
    for (const char* program : {"markers-old", "markers-new"}) {
        const Trace trace({.program = {built(program)}});
        check_basics(trace);
        CHECK(trace.result().out == run({built(program)}).out);
        CHECK_CONTAINS(trace.result().out, "library: here");
    }
}

TEST_CASE("a program runs and is recorded where no roctx is installed") {
    for (const char* program : {"markers-old-missing", "markers-new-missing", "markers-weak"}) {
        CAPTURE(program);
        if (contains(run({built(program)}).out, "levels")) return skip("this machine has roctx");
        const Trace trace({.program = {built(program)}});
        check_basics(trace);
        CHECK(trace.result().out == std::string(levels) + "range 1\n");
        CHECK_FALSE(contains(trace.result().err, "version"));
    }
}

TEST_CASE("looking for a static program's roctx neither runs it nor leaves a core file") {
    const Trace trace(
        {.program = {built("markers-static")},
         .wrapper = {"sh", "-c", R"sh(ulimit -c "$(ulimit -Hc)"; exec "$@")sh", "sh"}});
    const fs::path folder = trace.directory().parent_path();
    CHECK(trace.result().status == 0);
    CHECK(read_file(folder / "runs") == "ran\n");
    CHECK_FALSE(fs::exists(folder / "core"));
}

TEST_CASE("replace_roctx records a program that opens roctx by name") {
    const Trace trace(
        {.program = {"/usr/bin/python3", "-c",
                     "import ctypes; ctypes.CDLL('libroctx64.so').roctxMarkA(b'by name')"},
         .config = "[plugins.markers]\nreplace_roctx = true",
         .env = {{"LD_LIBRARY_PATH", built("roctx")}}});
    CHECK(names_of(trace, "marker.mark") == "by name;");
}

TEST_CASE("the shim changes nothing without Keel, or with the plugin off") {
    const std::string shim = build_dir() / "lib/keel/shims/libkeel-markers.so";
    const std::string untraced = run({built("markers-old")}).out;
    CHECK_CONTAINS(untraced, levels);
    CHECK(run({built("markers-old")}, {{"LD_PRELOAD", shim}}).out == untraced);
    const Trace off({.program = {built("markers-old")},
                     .config = "[plugins.markers]\nenabled = false",
                     .via = Via::preload,
                     .env = {{"LD_PRELOAD", shim}}});
    CHECK(off.result().out == untraced);
    CHECK(off.result().err == "");
    CHECK_FALSE(fs::exists(off.directory()));
}

TEST_CASE("under the core alone a roctx program is told how to add the shim") {
    const Trace bare({.program = {built("markers-new")}, .via = Via::preload});
    const std::string shim = fs::canonical(build_dir() / "lib/keel/shims/libkeel-markers.so");
    CHECK_CONTAINS(bare.result().err, "add " + shim + " to LD_PRELOAD");
    CHECK_CONTAINS(bare.report_text(), "uses roctx");

    const Trace added(
        {.program = {built("markers-new")}, .via = Via::preload, .env = {{"LD_PRELOAD", shim}}});
    check_basics(added);
    CHECK(added.result().err == "");
    CHECK(Trace({.program = {"true"}, .via = Via::preload}).result().err == "");
}

TEST_CASE("an extra pop, a stray stop and an unclosed range do no harm") {
    const Trace trace({.program = {built("markers-weak"), "misuse"}});
    CHECK(trace.result().status == 0);
    CHECK(trace.result().out == "extra pop -1\n");
    const Json twice = only(trace, "marker.range", "stopped twice");
    CHECK(twice["end_ns"] >= only(trace, "marker.mark", "before the stop")["begin_ns"]);
    CHECK(twice["end_ns"] <= only(trace, "marker.mark", "after the stop")["begin_ns"]);
    CHECK(trace.events("marker.range").size() == 5);

    const Json rows = rows_of(trace);
    for (const char* name : {"left by a thread", "never stopped", "never popped"}) {
        CHECK(only(trace, "marker.range", name)["end_ns"].is_null());
        CHECK(rows[name]["open"] == 1);
        CHECK(rows[name]["total_ns"] >= 2'000'000);
    }
    CHECK_CONTAINS(trace.report_text(), "a pop with no range open");
}

TEST_CASE("a forked child may end the ranges that it inherited") {
    const Trace trace({.program = {built("markers-weak"), "fork"}});
    const Json around = only(trace, "marker.range", "around the fork");
    const Json child = only(trace, "marker.range", "in the child");
    CHECK(child["pid"] != around["pid"]);
    CHECK(child["parent"].is_null());
    CHECK(only(trace, "marker.range", "started before the fork")["end_ns"].is_number());
    CHECK(trace.report()["complete"] == true);
}

TEST_CASE("roctx pauses all threads or one, and names threads and devices") {
    const Trace trace({.program = {built("markers-new"), "controls"}});
    CHECK(names_of(trace, "marker.mark") == "other thread;last;");
    CHECK(names_of(trace, "marker.range") == "before;resumed;");
    for (const Json& range : trace.events("marker.range")) CHECK(range["end_ns"].is_number());
    CHECK(only(trace, "marker.name", "left GPU")["args"]["object"] == "hip_device");

    const Scratch scratch;
    REQUIRE(keel({"export", trace.directory(), "-f", "chrome", "-o", scratch / "t.json"}).status ==
            0);
    CHECK_CONTAINS(read_file(scratch / "t.json"), "the loader of data");
}

TEST_CASE("many ranges can be open at once") {
    const Json within = Trace({.program = {built("markers-weak"), "many", "70000"}}).report();
    CHECK(within["lost"] == 0);
    REQUIRE(within["ranges"].size() == 5001);
    CHECK(within["ranges"][0]["name"] == "(all other names)");
    CHECK(within["ranges"][0]["count"] == 65000);
    CHECK(within["ranges"][0]["open"] == 0);
}

TEST_CASE("Keel's header does nothing without Keel, and needs no shim with it") {
    CHECK(run({built("markers-own-header")}).out == "done\n");

    const Trace trace({.program = {built("markers-own-header")}, .via = either_way()});
    CHECK(trace.result().out == "done\n");
    CHECK(names_of(trace, "marker.mark") == "before main;");
    CHECK(names_of(trace, "marker.range") == "whole;step;solve;step;solve;step;solve;");
    const std::vector<Json> readings = trace.events("marker.counter", "residual");
    REQUIRE(readings.size() == 3);
    CHECK(readings[2]["args"]["value"] == 0.25);
    CHECK(trace.parent_of(readings[2])["name"] == "step");

    std::map<std::string, int64_t> total_ns;
    for (const Json& range : trace.events("marker.range"))
        total_ns[range["name"]] += duration_ns(range);
    const Json rows = rows_of(trace);
    CHECK(rows["step"]["count"] == 3);
    CHECK(rows["step"]["total_ns"] == total_ns["step"]);
    CHECK(rows["step"]["self_ns"] == total_ns["step"] - total_ns["solve"]);
    CHECK(rows["solve"]["self_ns"] == total_ns["solve"]);
    CHECK(rows["whole"]["kernels"].is_null());
}

TEST_CASE("OpenMP regions count towards the ranges that started them") {
    if (!present(built("markers-regions"))) return;
    const Trace trace({.program = {built("markers-regions")}});
    const Json rows = rows_of(trace);
    CHECK(rows["setup"]["regions"] == 1);
    CHECK(rows["step"]["regions"] == 6);
    CHECK(rows["run"]["regions"] == 7);
    CHECK(rows["body"]["regions"] == 0);
    CHECK(rows["body"]["count"] == 18);
    int64_t in_steps_ns = 0;
    for (const Json& region : trace.events("ompt.parallel"))
        if (trace.parent_of(region)["name"] == "step") in_steps_ns += duration_ns(region);
    CHECK(rows["step"]["region_ns"] == in_steps_ns);
}

TEST_CASE("any vendor's kernels count towards the ranges that launched them, whenever they end") {
    const Trace trace({.program = {built("markers-late-kernels")}});
    const Json rows = rows_of(trace);
    CHECK(rows["inner"]["kernels"] == 2);
    CHECK(rows["inner"]["copies"] == 0);
    CHECK(rows["inner"]["gpu_ns"] == 120);
    CHECK(rows["outer"]["kernel_ns"] == 120);
    CHECK(rows["outer"]["copies"] == 1);
    CHECK(rows["outer"]["gpu_ns"] == 127);
    CHECK(rows["other"]["gpu_ns"] == 0);
    CHECK_CONTAINS(trace.report_text(), "Launches whose call is not in the trace: 1.");
}
