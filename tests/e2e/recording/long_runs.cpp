// Statistics, hangs and the flight recorder.
#include "common.hpp"

using namespace testing;

namespace {

const std::string statistics = "[plugins.statistics]\n";

Json row_of(const Json& report, const std::string& name) {
    for (const Json& row : report["statistics"])
        if (row["name"] == name) return row;
    return {{"count", 0}};
}

uintmax_t bytes_in(const fs::path& directory) {
    uintmax_t bytes = 0;
    for (const auto& entry : fs::directory_iterator(directory)) bytes += entry.file_size();
    return bytes;
}

}  // namespace

TEST_CASE("statistics keep regions apart by line and merge a forked child once") {
    const Trace trace({parts({"regions", "regions", "push=a \"b\"\n", "sleep=30", "pop", "mark=m",
                              "pause", "mark=m", "resume", "fork", "mark=m", "wait"}),
                       statistics});
    const Json report = trace.report();
    CHECK(row_of(report, "parallel in regions (parts.c:14)")["count"] == 2);
    CHECK(row_of(report, "parallel in regions (parts.c:16)")["count"] == 2);
    CHECK(row_of(report, "m")["count"] == 3);
    const Json range = row_of(report, "a \"b\"\n");
    CHECK(range["total_ns"] >= 30'000'000);
    CHECK(range["p50_ns"] == range["total_ns"]);
    CHECK(trace.events("ompt.parallel").empty());
    CHECK_CONTAINS(trace.result().err, "Statistics, by total time");
}

TEST_CASE("diff compares statistics, with each other and with a trace") {
    const Trace quick({parts({"push=a", "sleep=1", "pop"}), statistics});
    const Trace slow({parts({"push=a", "sleep=400", "pop"}), statistics});
    const Trace traced({parts({"push=a", "sleep=1", "pop"})});
    for (const Trace* before : {&quick, &traced}) {
        const Result result =
            keel({"diff", before->directory(), slow.directory(), "--fail-above", "10"});
        CHECK(result.status == 1);
        CHECK_CONTAINS(result.err, "keel: more than 10% slower: a\n");
        CHECK_CONTAINS(result.out, "the new trace holds statistics");
    }
    CHECK(keel({"diff", slow.directory(), slow.directory(), "--fail-above", "0"}).status == 0);
}

TEST_CASE("statistics cap their names and their files") {
    const Trace trace({parts({"steps=300000"}), statistics + "max_names = 10"});
    const Json report = trace.report();
    CHECK(report["statistics"].size() == 11);
    CHECK(row_of(report, "(all other names)")["count"] == 299990);
    CHECK(bytes_in(trace.directory()) < 200'000);
}

TEST_CASE("statistics leave out the samples, which grow with the run, unless they are asked for") {
    CHECK(Trace({{"sleep", "0.3"}, statistics}).report()["samples"] == 0);
    CHECK(Trace({{"sleep", "0.3"}, statistics + "[plugins.sampler]"}).report()["samples"] > 0);
}

TEST_CASE("statistics time kernels as the GPU did, also those that end in a pause") {
    const Simulator simulator(each_runtime());
    const Trace trace = simulator.trace({{built("recording-kernels"), code_object()},
                                         statistics + "[plugins.recording]\nranges = ['solve']"});
    const Json report = trace.report();
    const Json row = row_of(report, "store_value");
    CHECK(row["count"] == 3);
    CHECK(row["timed"] == 3);
    CHECK(row_of(report, "idle")["count"] == 0);
    const auto truth = simulator.truth("kernel");
    REQUIRE(truth.size() == 5);
    const auto true_ns = duration_ns(truth[1]) + duration_ns(truth[2]) + duration_ns(truth[3]);
    CHECK(row["total_ns"].get<double>() == doctest::Approx(true_ns).epsilon(0.1));
}

TEST_CASE("statistics can be read while the program runs, and after SIGKILL") {
    Live live(parts({"mark=m", "mark=m", "say=ready", "await=never"}),
              statistics + "interval = '20ms'");
    REQUIRE(live.process.wait_for_output("ready"));
    live.report_when([](const Json& report) { return row_of(report, "m")["count"] == 2; });
    CHECK(row_of(live.report_after_kill(), "m")["count"] == 2);
}

TEST_CASE("the report shows what each thread of a hung program is in, live and after a kill") {
    Live live(parts({"push=outer", "push=done", "pop", "push=inner", "say=ready", "deadlock"}), "");
    REQUIRE(live.process.wait_for_output("ready"));
    const auto hung = [](const Json& report) {
        return !names_of(report["unfinished"], "ompt.mutex_acquire").empty() &&
               !names_of(report["unfinished"], "ompt.sync_region_wait").empty() &&
               names_of(report["unfinished_spans"], "marker.range") == "outer;inner;";
    };
    live.report_when([&](const Json& report) {
        return hung(report) && report["unfinished"].back()["age_ns"] > 200'000'000;
    });
    const Json report = live.report_after_kill();
    CHECK(hung(report));
    for (const Json& row : report["unfinished_spans"]) {
        if (row["kind"] == "ompt.mutex_acquire") CHECK_CONTAINS(row["location"].dump(), "parts.c:");
        if (row["kind"] == "marker.range") CHECK(row["location"].is_null());
    }
}

TEST_CASE("the report shows a stuck queue's oldest work, live and after a kill") {
    const Simulator simulator(system_runtime());
    Live live({built("recording-kernels"), code_object(), "stuck"}, "", simulator.wrapper());
    REQUIRE(live.process.wait_for_output("stuck"));
    for (const Json& report : {json_report(live.trace()), live.report_after_kill()}) {
        const Json& queue = report["unfinished"].at(0);
        CHECK_CONTAINS(queue["track"].get<std::string>(), "GPU 0, queue");
        CHECK(queue["name"] == "idle");
        CHECK(queue["open"] == 5);
    }
}

TEST_CASE("the summary shows unfinished work only if the program did not exit") {
    CHECK_CONTAINS(Trace({parts({"push=a", "kill"})}).result().err, "Unfinished");
    CHECK_FALSE(contains(Trace({parts({"push=a"})}).result().err, "Unfinished"));
}

TEST_CASE("a flight recorder stays the same size and keeps the last moments before a crash") {
    Live live(parts({"steps=100000", "say=one", "await=1", "steps=2000000", "push=last", "say=two",
                     "await=never"}),
              "[buffer]\nsize = '1MiB'\nwhen_full = 'overwrite'");
    REQUIRE(live.process.wait_for_output("one"));
    const uintmax_t early = bytes_in(live.trace());
    live.release("1");
    REQUIRE(live.process.wait_for_output("two"));
    CHECK(bytes_in(live.trace()) < early + 20'000);
    CHECK(names_of(live.report_after_kill()["unfinished"], "marker.range") == "last;");
    const std::string events = keel({"export", live.trace(), "-f", "jsonl", "-o", "-"}).out;
    CHECK(contains(events, "\"step 1999999\""));
    CHECK_FALSE(contains(events, "\"step 0\""));
}
