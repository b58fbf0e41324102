#include <set>
#include <testing/traces.hpp>

using namespace testing;

namespace {

Arguments user(const char* what) { return {built("kokkos-user"), what}; }
std::string tool(const std::string& variant) { return built("libkokkos-" + variant + "-tool.so"); }

Json row_of(const Json& table, const std::string& name) {
    for (const Json& row : table)
        if (row["name"] == name) return row;
    FAIL("no row ", name, " in ", table.dump());
    return {};
}

std::set<std::string> column_of(const Json& table, const char* key) {
    std::set<std::string> texts;
    for (const Json& row : table) texts.insert(row[key].get<std::string>());
    return texts;
}

/// The two variables as a program finds them, with KEEL for the path of our tool.
std::string variables_after(const std::string& script) {
    const Trace trace({.program = {"bash", "-c",
                                   script + " env | grep ^KOKKOS_ | sort | "
                                            "sed 's#=[^;]*/libkeel-kokkos.so#=KEEL#'"}});
    return trace.result().out;
}

}  // namespace

TEST_CASE(
    "loops, regions, copies, fences and allocations have their labels, and no fence is added") {
    if (!present(built("kokkos-user"))) return;
    const Trace trace({.program = user("basics"), .via = either_way()});
    REQUIRE_MESSAGE(trace.result().status == 0, trace.result().err);
    CHECK(trace.result().out == run(user("basics")).out);
    CHECK(trace.parent_of(trace.events("kokkos.parallel_for", "warm").at(0))["name"] == "step");
    CHECK(trace.events("kokkos.mark", "saved it").size() == 1);
    const Json first = trace.events("kokkos.section", "first").at(0);
    const Json second = trace.events("kokkos.section", "second").at(0);
    CHECK(first["end_ns"] >= second["begin_ns"]);
    CHECK(first["end_ns"] < second["end_ns"]);

    const Json report = trace.report();
    CHECK(report["complete"] == true);
    CHECK(report["open_spans"] == 0);
    CHECK(row_of(report["ranges"], "step")["count"] == 3);
    const Json& loops = report["kokkos.loops"];
    CHECK(row_of(loops, "warm")["count"] == 3);
    CHECK(row_of(loops, "warm")["space"] == "Serial");
    CHECK_CONTAINS(row_of(loops, "warm")["location"].get<std::string>(), "basics (user.cpp:");
    CHECK(row_of(loops, "warm")["location"] != row_of(loops, "total")["location"]);
    CHECK(row_of(loops, "total")["kind"] == "parallel_reduce");
    CHECK(row_of(loops, "offsets")["kind"] == "parallel_scan");
    CHECK(row_of(loops, "physics::Unlabelled")["count"] == 1);
    const Json copy = row_of(report["kokkos.deep_copies"], "saved");
    CHECK(copy["src_name"] == "heat");
    CHECK(copy["dst_space"] == "Host");
    CHECK(copy["bytes"] == 8000);
    CHECK(row_of(report["kokkos.fences"], "before output")["space"] == "HIP");
    const Json heat = row_of(report["kokkos.allocations"], "heat");
    CHECK(heat["bytes"] == 8000);
    CHECK(heat["freed"] == 1);
}

TEST_CASE("another tool hears all that it would alone, and gets just its own fences") {
    if (!present(built("kokkos-user"))) return;
    std::set<std::string> fences;
    for (const char* variant : {"whole", "loops", "declining"}) {
        CAPTURE(variant);
        const Environment env{{"KOKKOS_PROFILE_LIBRARY", tool(variant)}};
        const std::string alone = run(user("basics"), env).out;
        CHECK_CONTAINS(alone, "begin warm");
        fences.insert(alone.substr(alone.rfind("finalize")));
        const Trace trace({.program = user("basics"), .env = env});
        CHECK(trace.result().out == alone);
        CHECK(trace.events("kokkos.parallel_for", "warm").size() == 3);
        CHECK(trace.events("kokkos.parallel_for", "total").empty());
    }
    CHECK(fences.size() == 3);
}

TEST_CASE("the callbacks that a program sets before it starts Kokkos still run") {
    if (!present(built("kokkos-user"))) return;
    const Trace trace({.program = user("own tool")});
    CHECK_CONTAINS(trace.result().out, "reduce total\npop");
    CHECK(trace.result().out == run(user("own tool")).out);
    CHECK(trace.events("kokkos.parallel_reduce", "total").size() == 3);
}

TEST_CASE("the fences that another tool wants have the label by which tools know them") {
    if (!present(built("kokkos-user"))) return;
    const Trace trace(
        {.program = user("fences"), .env = {{"KOKKOS_PROFILE_LIBRARY", tool("whole")}}});
    CHECK_CONTAINS(trace.result().out, "Kokkos Profile Tool Fence 0\nend");
    CHECK_CONTAINS(trace.result().out, "begin global");
}

TEST_CASE("the report says when Kokkos ran without its labels") {
    if (!present(built("kokkos-user"))) return;
    const char* notice = "none of its labels were recorded";
    CHECK_CONTAINS(
        Trace({.program = {built("kokkos-named-work")}, .via = Via::preload}).report_text(),
        notice);
    CHECK_FALSE(contains(Trace({.program = user("busy")}).report_text(), notice));
}

TEST_CASE("another tool runs however it is named, and a missing one is reported") {
    if (!present(built("kokkos-user"))) return;
    const std::string program = built("kokkos-user").string() + " basics";
    for (const char* variable : {"KOKKOS_TOOLS_LIBS=", "KOKKOS_PROFILE_LIBRARY="}) {
        const Trace trace({.program = {"sh", "-c", variable + tool("loops") + " " + program}});
        CHECK_CONTAINS(trace.result().out, "begin warm");
        CHECK(trace.events("kokkos.region").size() == 3);
    }
    const Trace by_flag(
        {.program = {"sh", "-c", program + " --kokkos-tools-library=" + tool("loops")}});
    CHECK(by_flag.result().status == 0);
    CHECK_CONTAINS(by_flag.result().out, "begin warm");

    const Trace missing(
        {.program = user("basics"), .env = {{"KOKKOS_PROFILE_LIBRARY", "gone.so"}}});
    CHECK_CONTAINS(missing.result().err, "cannot load the other Kokkos tool: gone.so");
    CHECK(missing.events("kokkos.region").size() == 3);
}

// From version 3.7, Kokkos warns if the old variable is set, and aborts if the two differ.
TEST_CASE("the variables are never left more at odds than the user had them") {
    CHECK(variables_after("") == "KOKKOS_TOOLS_LIBS=KEEL\n");
    CHECK(variables_after("KOKKOS_TOOLS_LIBS='a;b'") == "KOKKOS_TOOLS_LIBS=KEEL;a;b\n");
    CHECK(variables_after("KOKKOS_TOOLS_LIBS=\"a;$KOKKOS_TOOLS_LIBS\"") ==
          "KOKKOS_TOOLS_LIBS=KEEL;a\n");
    CHECK(variables_after("KOKKOS_PROFILE_LIBRARY=a") == "KOKKOS_PROFILE_LIBRARY=KEEL;a\n");
    CHECK(variables_after("KOKKOS_PROFILE_LIBRARY=") == "KOKKOS_PROFILE_LIBRARY=KEEL\n");
    CHECK(variables_after("KOKKOS_PROFILE_LIBRARY=a KOKKOS_TOOLS_LIBS=a") ==
          "KOKKOS_PROFILE_LIBRARY=KEEL;a\nKOKKOS_TOOLS_LIBS=KEEL;a\n");
}

TEST_CASE("a process without Kokkos loads no tool, and its trace has no word of Kokkos") {
    const Trace idle({.program = {"cat", "/proc/self/maps"}, .via = Via::preload});
    CHECK_CONTAINS(idle.result().out, "/kokkos.so");
    CHECK_FALSE(contains(idle.result().out, "libkeel-kokkos"));
    CHECK_FALSE(fs::exists(idle.directory()));
    const Trace other({.program = {built("recorder"), "nested"}});
    CHECK_FALSE(other.events().empty());
    CHECK(run({"grep", "-rq", "kokkos.parallel_for", other.directory()}).status == 1);
}

TEST_CASE("an old Kokkos that is opened late needs the option") {
    if (!present(built("kokkos-user"))) return;
    const Arguments program{"python3", "-c", R"(import ctypes
kokkos = ctypes.CDLL("libtrilinos_kokkoscore.so")
kokkos._ZN6Kokkos10initializeERiPPc(ctypes.byref(ctypes.c_int(0)), None)
kokkos._ZN6Kokkos5Tools9popRegionEv())"};
    const Trace trace({.program = program, .config = "[plugins.kokkos]\nbefore_3_7 = true"});
    CHECK_CONTAINS(trace.report_text(), "a popRegion with no region open");
}

TEST_CASE("labels name the OpenMP regions in every table") {
    if (!present(built("kokkos-user"))) return;
    const Trace trace({.program = user("regions")});
    const Json report = trace.report();
    for (const char* table : {"openmp_regions", "openmp_barriers", "openmp_serial"}) {
        CAPTURE(table);
        const std::set<std::string> places = column_of(report[table], "location");
        CHECK(places.contains("uneven"));
        CHECK(places.contains("even"));
    }
    REQUIRE(report["openmp_regions"].size() == 3);
    for (const Json& row : report["openmp_regions"]) {
        const bool is_outside = contains(row["location"], "share_out (user.cpp:");
        CHECK(row["count"] == (is_outside ? 1 : 3));
        CHECK(row["threads"] == 2);
    }
    CHECK(column_of(report["openmp_imbalance"], "location").contains("uneven"));
    CHECK(column_of(report["openmp_imbalance"], "region").contains("uneven"));
    CHECK(row_of(report["ranges"], "uneven")["regions"] == 3);
    CHECK(trace.events("ompt.parallel", "uneven").size() == 3);
    CHECK(trace.events("ompt.implicit_task", "uneven").size() == 6);
}

TEST_CASE("a region chooses what is recorded, as any range does") {
    if (!present(built("kokkos-user"))) return;
    const Trace trace(
        {.program = user("basics"), .config = "[plugins.recording]\nranges = ['step']"});
    CHECK(trace.events("kokkos.parallel_reduce", "total").size() == 3);
    CHECK(trace.events("kokkos.parallel_scan").empty());
}

TEST_CASE("loops that throw, a stray pop and deep regions leave the rest in order") {
    if (!present(built("kokkos-user"))) return;
    const Trace trace({.program = user("mistakes")});
    CHECK(trace.result().status == 0);
    CHECK(trace.events("kokkos.parallel_for", "throws").size() == 100);
    CHECK(trace.events("kokkos.parallel_for", "3DFT").at(0)["parent"].is_null());
    const Json report = trace.report();
    CHECK(report["lost"] == 1030 - 1024);
    CHECK(row_of(report["ranges"], "deep")["open"] == 0);
    CHECK_CONTAINS(report["notices"].dump(), "a popRegion with no region open");
}

TEST_CASE("any plugin's span can name its kernels, whenever they are recorded") {
    const Trace trace({.program = {built("kokkos-named-work")}, .via = Via::preload});
    const std::map<std::string, std::string> expected{{"Kokkos::before", "Kokkos::before"},
                                                      {"with no call", "outer"},
                                                      {"nested", "inner"},
                                                      {"late", "inner"},
                                                      {"after the nested", "outer"},
                                                      {"in a nameless one", "outer"},
                                                      {"in another block", "outer"},
                                                      {"ncclAllReduce", "ncclAllReduce"},
                                                      {"between", "between"},
                                                      {"computes", "computes"},
                                                      {"last", "never ends"}};
    const auto exported = [&](const char* kind) {
        return parse_lines(
            keel({"export", trace.directory(), "-f", "jsonl", "--kind", kind, "-o", "-"}).out);
    };
    std::map<std::string, std::string> names;
    std::map<uint64_t, Json> by_id;
    std::set<uint64_t> blocks;
    for (const Json& kernel : exported("vendor.kernel")) {
        names[kernel["args"]["symbol"]] = kernel["name"];
        blocks.insert(kernel["parent"].get<uint64_t>() >> 20);
        by_id[kernel["id"]] = kernel["name"];
    }
    CHECK(names == expected);
    CHECK(blocks.size() == 2);
    const std::vector<Json> counters = exported("vendor.counter");
    CHECK(counters.size() == expected.size());
    for (const Json& counter : counters)
        CHECK(counter["args"]["kernel"] == by_id[counter["parent"]]);
    CHECK(row_of(trace.report()["kernels"], "outer")["count"] == 4);
}

TEST_CASE("the plugin and its analyser build on the installed SDK alone") {
    if (!present(built("kokkos-user"))) return;
    const Scratch scratch;
    fs::copy(source_dir() / "plugins/kokkos", scratch / "kokkos", fs::copy_options::recursive);
    const Result result = run({"bash", "-euc", R"(cmake --install "$0" --prefix keel
        find keel/lib -name '*kokkos*' -delete
        cmake -S kokkos -B kokkos/build -DCMAKE_PREFIX_PATH=$PWD/keel -DCMAKE_UNITY_BUILD=ON
        cmake --build kokkos/build
        printf 'plugin_path = ["kokkos/build"]\n[plugins.kokkos]\n' > keel.toml
        keel/bin/keel run -q -c keel.toml -o trace -- "$1" basics
        keel/bin/keel report trace -c keel.toml)",
                               build_dir(), built("kokkos-user")},
                              {}, scratch.path());
    REQUIRE_MESSAGE(result.status == 0, result.err);
    CHECK_CONTAINS(result.out, "Kokkos deep copies");
}
