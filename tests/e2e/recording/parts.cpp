#include "common.hpp"

using namespace testing;

namespace {

const std::string table = "[plugins.recording]\n";

std::string marks(const Trace& trace) { return names_of(trace.events(), "marker.mark"); }

}  // namespace

TEST_CASE("a paused start lasts until the program resumes, and pauses show in the trace") {
    const Trace trace({parts({"mark=a", "resume", "mark=b", "pause", "mark=c"}),
                       table + "start_paused = true", either_way()});
    CHECK(marks(trace) == "b;");
    const auto pauses = trace.events("recording.paused");
    REQUIRE(pauses.size() == 2);
    CHECK(pauses[0]["args"]["reasons"] == Json::array({"start_paused"}));
    CHECK(pauses[0]["args"]["ended_by"] == "program");
    CHECK(pauses[1]["args"]["reasons"] == Json::array({"program"}));
    CHECK(trace.report()["open_spans"] == 0);
}

TEST_CASE("a range filter takes in OpenMP's workers, and every reason must allow recording") {
    const Trace trace({parts({"regions", "push=solve 1", "regions", "push=solve 2", "pop", "mark=a",
                              "pause", "mark=b", "pop", "resume", "mark=c", "start=solve 3",
                              "mark=d", "stop", "push=other", "regions", "pop"}),
                       table + "ranges = ['solve*']"});
    CHECK(marks(trace) == "a;d;");
    CHECK(names_of(trace.events(), "marker.range") == "solve 1;solve 2;solve 3;");
    CHECK(trace.events("ompt.parallel").size() == 2);
    CHECK(trace.events("ompt.implicit_task").size() == 4);
}

TEST_CASE("paused time is not serial time") {
    const Trace trace({parts({"regions", "sleep=20", "pause", "sleep=400", "resume", "regions"})});
    const Json report = trace.report();
    int64_t serial_ns = 0;
    for (const Json& row : report["openmp_serial"]) serial_ns += row["total_ns"].get<int64_t>();
    const int64_t paused_ns = report["pauses"][0]["total_ns"];
    CHECK(paused_ns >= 400'000'000);
    CHECK(serial_ns >= 20'000'000);
    CHECK(serial_ns + paused_ns <= report["duration_ns"].get<int64_t>());
    CHECK_CONTAINS(trace.result().err, "recording was paused for");
}

TEST_CASE("windows repeat as often as asked, with no event deep inside a pause") {
    const Trace trace({parts({"ticks=900"}), table + "delay='300ms'\nduration='400ms'\nrepeat=2"});
    const auto pauses = trace.events("recording.paused");
    REQUIRE(pauses.size() == 3);
    const auto ticks = trace.events("marker.mark");
    REQUIRE_FALSE(ticks.empty());
    CHECK(ticks.front()["begin_ns"] >= pauses[0]["end_ns"]);
    CHECK(ticks.back()["begin_ns"] >= pauses[1]["end_ns"]);
    CHECK(ticks.at(ticks.size() - 2)["begin_ns"] <= pauses[2]["begin_ns"]);
}

TEST_CASE("only the chosen ranks record") {
    for (const auto& [rank, expected] : {std::pair{"0", "a;"}, {"3", ""}, {"6", "a;"}, {"7", ""}})
        CHECK(marks(Trace({parts({"mark=a"}),
                           table + "ranks = [0, '4-6']",
                           Via::preload,
                           {{"OMPI_COMM_WORLD_RANK", rank}, {"OMPI_COMM_WORLD_SIZE", "8"}}})) ==
              expected);
}

TEST_CASE("a filter that matches nothing gives a whole, empty trace and says so") {
    for (const auto& [option, message] : {std::pair{"ranges = ['x*']", "no range matched"},
                                          {"ranks = [5]", "no rank matched"},
                                          {"delay = '1000s'", "past the delay"},
                                          {"start_paused = true", "never resumed"}}) {
        const Trace trace({parts({"push=a", "mark=b", "pop"}), table + option});
        CHECK(marks(trace).empty());
        CHECK(trace.report()["complete"] == true);
        CHECK_CONTAINS(trace.result().err, message);
    }
}

TEST_CASE("bad options stop the run before it starts") {
    for (const char* option : {"ranks = ['4-2']", "ranks = ['1-']", "ranks = [-1]", "repeat = 2"}) {
        const Trace trace({parts({"say=ran"}), table + option});
        CHECK(trace.result().status == 2);
        CHECK(trace.result().out.empty());
        CHECK_CONTAINS(trace.result().err, std::string(option, 5));
    }
}

TEST_CASE("kernels are chosen by name, or by the range that launched them") {
    const Runtime runtime = each_runtime();
    const Trace named = on_gpu(runtime, table + "kernels = ['id*']");
    CHECK(names_of(named.events(), "hsa.dispatch") == "idle;idle;");
    const Trace ranged = on_gpu(runtime, table + "ranges = ['solve']");
    CHECK(names_of(ranged.events(), "hsa.dispatch") == "store_value;store_value;store_value;");
    CHECK(ranged.report()["open_spans"] == 0);
    const Trace none = on_gpu(runtime, table + "kernels = ['gemm*']");
    CHECK(none.events("hsa.dispatch").empty());
    CHECK_CONTAINS(none.result().err, "no kernel was recorded");
}

TEST_CASE("keel pause and resume switch a program and the workers that it starts later") {
    Live live(parts({"mark=a", "say=one", "await=1", "fork", "mark=b", "say=two", "await=2",
                     "mark=c", "wait"}),
              "");
    REQUIRE(live.process.wait_for_output("one"));
    CHECK(keel({"pause", live.trace(), "--wait", "60s"}).out == "paused 1 running process\n");
    live.release("1");
    REQUIRE(live.process.wait_for_output("two\ntwo"));
    CHECK(keel({"resume", live.trace(), "--wait", "60s"}).out == "resumed 2 running processes\n");
    live.release("2");
    live.process.wait();
    CHECK(names_of(exported_events(live.trace()), "marker.mark") == "a;c;c;");
    CHECK_CONTAINS(keel({"pause", live.trace()}).out, "paused 0 running");
    CHECK(keel({"pause", live.scratch.path()}).status == 2);
}

TEST_CASE("a request counts only if it is the owner's alone, and for this trace") {
    Live live(parts({"mark=a", "say=one", "await=1", "mark=b"}), table + "poll = '5ms'");
    REQUIRE(live.process.wait_for_output("one"));
    REQUIRE(keel({"resume", live.trace(), "--wait", "60s"}).status == 0);
    const fs::path request = live.trace() / "keel-control";
    const std::string inode = std::to_string(std::stoull(read_file(request)));
    const auto plant = [&](const std::string& directory, mode_t mode, uid_t user) {
        const fs::path draft = live.scratch / "draft";
        write_file(draft, directory + " 9000000000000000000 32\n");
        fs::permissions(draft, fs::perms(mode));
        REQUIRE(chown(draft.c_str(), user, -1) == 0);
        fs::rename(draft, request);
        usleep(100'000);
    };
    std::string expected = "a;b;";
    plant(inode, 0664, geteuid());
    plant(inode + "1", 0644, geteuid());
    if (geteuid() == 0) {
        plant(inode, 0644, 12345);
        REQUIRE(chown((live.trace() / "keel-run").c_str(), 12345, -1) == 0);
        CHECK_CONTAINS(keel({"pause", live.trace()}).err, "only its owner");
    }
    SUBCASE("none of those is obeyed") {}
    SUBCASE("the same request from the owner is") {
        plant(inode, 0644, geteuid());
        live.report_when([](const Json& report) { return !report["pauses"].empty(); });
        expected = "a;";
    }
    live.release("1");
    live.process.wait();
    CHECK(names_of(exported_events(live.trace()), "marker.mark") == expected);
}
