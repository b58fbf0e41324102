// What reaches the trace, whatever the program does.
#include <csignal>
#include <set>
#include <testing/traces.hpp>

using namespace testing;

namespace {

Trace record(Arguments arguments, Via via = Via::keel_run, const std::string& config = {}) {
    arguments.insert(arguments.begin(), built("recorder"));
    return Trace({arguments, "enable = []\n" + config, via});
}

size_t files_with(const fs::path& directory, const std::string& extension) {
    size_t count = 0;
    for (const auto& entry : fs::directory_iterator(directory))
        count += entry.path().extension() == extension;
    return count;
}

}  // namespace

TEST_CASE("every span of every thread arrives in order with its values") {
    const Trace trace = record({"steps", "3", "3000"}, either_way(), "[buffer]\nsize = \"128KiB\"");
    std::map<int, uint64_t> next_number;
    std::set<uint64_t> ids;
    uint64_t previous_ns = 0;
    size_t wrong = 0;
    for (const Json& event : trace.events()) {
        const uint64_t number = next_number[event["tid"]]++;
        wrong += event["args"] != Json{{"number", number}, {"twice", 2 * number}} ||
                 !event["parent"].is_null() || event["begin_ns"] < previous_ns ||
                 duration_ns(event) < 0;
        previous_ns = event["begin_ns"];
        ids.insert(event["id"].get<uint64_t>());
    }
    CHECK(wrong == 0);
    CHECK(ids.size() == 9000);
    const Json report = trace.report();
    CHECK(report["events"] == 9000);
    CHECK(report["lost"] == 0);
    CHECK(report["complete"] == true);
    CHECK(files_with(trace.directory(), ".pool") == 0);
}

TEST_CASE("each type of value comes back as it was given") {
    const Trace trace = record({"values"});
    const std::vector<Json> samples = trace.events("test.sample");
    REQUIRE(samples.size() == 2);
    CHECK(samples[0]["name"] == "a \"title\",\n");
    CHECK(samples[0]["args"] ==
          Json::parse(R"({"title": "a \"title\",\n", "signed": -7, "real": 2.5,
        "truth": true, "interned": "again", "colour": "green", "mix": ["red", "blue"], "sizes": [3, 5],
        "absent": null, "verdict": "fine"})"));
    CHECK(samples[1]["name"] == std::string(70000, 'x'));
}

TEST_CASE("times are those of CLOCK_BOOTTIME") {
    const Trace trace = record({"clock"}, either_way());
    const std::vector<Json> brackets = parse_lines(trace.result().out);
    REQUIRE(trace.events().size() == 5);
    constexpr int64_t slack_ns = 3000;
    for (size_t i = 0; i < 5; ++i) {
        CHECK(trace.events()[i]["begin_ns"].get<int64_t>() >=
              brackets[i][0].get<int64_t>() - slack_ns);
        CHECK(trace.events()[i]["begin_ns"].get<int64_t>() <=
              brackets[i][1].get<int64_t>() + slack_ns);
    }
}

TEST_CASE("work that completes elsewhere keeps its parent") {
    const Trace trace = record({"elsewhere"});
    const Json outer = trace.events("test.outer").at(0);
    const std::vector<Json> jobs = trace.events("test.job");
    REQUIRE(jobs.size() == 2);
    CHECK(jobs[0]["begin_ns"] == 1000);
    CHECK(jobs[0]["end_ns"] == 3000);
    CHECK(jobs[0]["args"]["result"] == 42);
    CHECK(jobs[0]["track"]["queue"] == 1);
    CHECK(jobs[0]["parent"] == outer["id"]);
    CHECK(jobs[0]["tid"] == outer["tid"]);
    CHECK(jobs[1]["end_ns"].is_null());
    CHECK(jobs[1]["args"]["result"].is_null());
    CHECK(trace.events("test.step").at(0)["parent"] == outer["id"]);
    CHECK(trace.events("test.step").at(0)["tid"] != outer["tid"]);
    CHECK(trace.events("test.mark").at(0)["parent"].is_null());
}

TEST_CASE("the trace holds what any of its contexts wants, once") {
    const Trace trace = record({"switching"});
    std::vector<std::string> seen;
    for (const Json& event : trace.events())
        seen.push_back(event["name"].get<std::string>() +
                       event["args"].value("number", Json()).dump() +
                       (event.contains("external_id") ? "@" + event["external_id"].dump() : ""));
    CHECK(Json(seen) == Json{"outernull", "mark2", "mark3@77", "step3@77", "mark4", "step4"});
    CHECK_FALSE(trace.events().front()["end_ns"].is_null());
}

TEST_CASE("under every policy what is written is right, and with the lost adds up") {
    for (const std::string policy : {"wait", "drop", "overwrite"}) {
        CAPTURE(policy);
        const Trace trace = record({"random", "20261225", "3", "4000"}, Via::keel_run,
                                   "[buffer]\nsize = \"64KiB\"\nwhen_full = \"" + policy + "\"");
        std::map<uint64_t, Json> expected;
        for (const Json& line : parse_lines(trace.result().out)) expected[line[0]] = line;
        REQUIRE(expected.size() == 12000);  // no two IDs are equal

        size_t wrong = 0;
        for (const Json& event : trace.events()) {
            const Json& truth = expected.at(event["id"]);
            // A span whose begin was dropped hands its children to its own parent.
            const uint64_t parent = event["parent"].is_null() ? 0 : event["parent"].get<uint64_t>();
            uint64_t ancestor = truth[1];
            while (policy == "drop" && ancestor != 0 && trace.find(event, ancestor).is_null())
                ancestor = expected.at(ancestor)[1];
            wrong += event["args"]["number"] != truth[2] || parent != ancestor ||
                     (policy == "wait" && event["end_ns"].is_null());
        }
        CHECK(wrong == 0);
        const Json report = trace.report();
        CHECK(report["events"].get<uint64_t>() + report["lost"].get<uint64_t>() == 12000);
        if (policy == "wait") CHECK(report["lost"] == 0);
        if (policy == "overwrite") CHECK(!report["lost_by_cause"].contains("buffer full"));
        CHECK(report["complete"] == (report["lost"] == 0));
    }
}

TEST_CASE("overwrite keeps the last moments before a kill") {
    const Trace trace = record({"ending", "100000", "kill"}, either_way(),
                               "[buffer]\nsize = \"64KiB\"\nwhen_full = \"overwrite\"");
    CHECK(trace.events().back()["args"]["number"] == 99999);
    CHECK(trace.events().size() + trace.report()["lost"].get<size_t>() == 100001);
    CHECK_CONTAINS(trace.report_text(), "lost: overwritten");
}

TEST_CASE("the span that a program ended in shows as open, with all that came before") {
    const Via via = either_way();
    for (const std::string how : {"kill", "exit"}) {
        const Trace trace = record({"ending", "3000", how}, via, "[buffer]\nsize = \"64KiB\"");
        CHECK(trace.events("test.step").size() == 3000);
        CHECK(trace.events("test.outer").at(0)["end_ns"].is_null());
        CHECK(trace.report()["complete"] == (how == "exit"));
        CHECK(files_with(trace.directory(), ".pool") == 0);
    }
}

TEST_CASE("exit from a signal handler during a fork does not hang") {
    for (const char* microseconds : {"2000", "3100", "4200", "5300", "6400"}) {
        const Trace trace = record({"exit-during-fork", microseconds}, Via::preload);
        CHECK(trace.result().status == 4);
        CHECK(trace.events().size() == 1);
    }
}

TEST_CASE("a run lasts until its kill, not only until its last event") {
    const Scratch scratch;
    Process launcher({build_dir() / "bin/keel", "run", "-p", "", "-o", scratch / "t", "--",
                      built("recorder"), "ending", "1", "hang"});
    REQUIRE(launcher.wait_for_output("waiting"));
    usleep(2'000'000);
    const Json running = json_report(scratch / "t");
    CHECK(running["events"] == 2);
    CHECK(running["processes"][0]["ending"] == "running");
    CHECK(running["duration_ns"] > 1'900'000'000);
    kill(-launcher.pid(), SIGINT);
    launcher.wait();
    CHECK(json_report(scratch / "t")["duration_ns"] > 1'300'000'000);
}

TEST_CASE("a killed run reads the same from another place") {
    const Trace trace = record({"ending", "100", "kill"}, Via::preload);
    const Scratch elsewhere;
    fs::copy(trace.directory(), elsewhere / "with space");
    CHECK(json_report(elsewhere / "with space")["events"] == 101);
}

TEST_CASE("a filter that matches nothing gives an empty trace and says so") {
    const Trace trace =
        record({"steps", "1", "10"}, Via::keel_run, "[events]\ninclude = [\"nothing.*\"]");
    CHECK_CONTAINS(trace.result().err, "passed the filter");
    CHECK(trace.events().empty());
    CHECK(trace.report()["events"] == 0);
    CHECK(record({"switching"}, Via::preload, "[events]\nexclude = [\"test.step:st*\"]")
              .events("test.step")
              .empty());
}
