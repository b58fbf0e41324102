// Times on a GPU with bad habits, and beside a tool that behaves like rocprofiler-sdk.
#include <algorithm>

#include "scenario.hpp"

using namespace testing;

namespace {

using Events = std::vector<Json>;

/// What "timed-work" submitted, in that order.
Events recorded(const Trace& trace, const std::string& kind) {
    Events events = trace.events(kind);
    const char* size = kind == "hsa.copy" ? "bytes" : "grid_x";
    std::ranges::sort(events, {}, [&](const Json& e) { return e["args"][size].get<int64_t>(); });
    return events;
}

Events true_copies(const Simulator& simulator) {
    Events copies = simulator.truth("copy");
    std::erase_if(copies, [](const Json& copy) { return copy["bytes"] < 100'000; });  // of code
    return copies;
}

/// "x" for each that has no end, and "." for each whose duration is right.
std::string verdicts(const Events& events, const Events& truth, double tolerance = 0.001) {
    REQUIRE(events.size() == truth.size());
    std::string text;
    for (size_t i = 0; i < events.size(); ++i) {
        const auto true_ns = static_cast<double>(duration_ns(truth[i]));
        if (events[i]["end_ns"].is_null())
            text += 'x';
        else if (std::abs(static_cast<double>(duration_ns(events[i])) - true_ns) <=
                 10 + tolerance * true_ns)
            text += '.';
        else
            text += " " + std::to_string(duration_ns(events[i])) + " ns ";
    }
    return text;
}

/// Of the 15 kernels, and then of the 4 copies.
std::string verdicts(const Trace& trace, const Simulator& simulator, double tolerance = 0.001) {
    require_success(trace);
    return verdicts(recorded(trace, "hsa.dispatch"), simulator.truth("kernel"), tolerance) + " " +
           verdicts(recorded(trace, "hsa.copy"), true_copies(simulator), tolerance);
}

const std::string all_right = "............... ....";

/// No work begins before its launch, and no kernel before the end of the one before.
void check_order(const Trace& trace) {
    constexpr int64_t slack_ns = 2000;  // calls have another clock
    for (const char* kind : {"hsa.dispatch", "hsa.copy"})
        for (const Json& work : trace.events(kind))
            CHECK(work["begin_ns"].get<int64_t>() + slack_ns >= trace.parent_of(work)["begin_ns"]);
    const Events kernels = recorded(trace, "hsa.dispatch");
    for (size_t i = 1; i < kernels.size(); ++i)
        CHECK(kernels[i]["begin_ns"] >= kernels[i - 1]["end_ns"]);
}

std::string exported(const Trace& trace, const std::string& format) {
    const fs::path file = trace.directory() / format;
    REQUIRE(keel({"export", trace.directory(), "-f", format, "-o", file}).status == 0);
    return file;
}

Trace beside(const Simulator& simulator, const std::string& habits) {
    Recording recording = scenario("timed-work");
    recording.env = {{"HSA_TOOLS_LIB", built("libneighbour-tool.so")}, {"NEIGHBOUR", habits}};
    return simulator.trace(recording);
}

size_t hardware_queues_untraced(const Simulator& simulator) {
    REQUIRE(simulator.run(scenario("timed-work").program).status == 0);
    return simulator.truth("queue").size();
}

/// Checks each time that the neighbour printed against the truth, and returns their number.
size_t right_times_of_neighbour(const Trace& trace, const Simulator& simulator) {
    const Events lines = parse_lines(trace.result().out);
    for (const Json& line : lines)
        CHECK_MESSAGE(
            std::ranges::any_of(simulator.truth(line["kind"]),
                                [&](const Json& truth) {
                                    return std::abs(line["begin_ns"].get<int64_t>() -
                                                    truth["begin_ns"].get<int64_t>()) <= 5000 &&
                                           std::abs(duration_ns(line) - duration_ns(truth)) <= 10;
                                }),
            line.dump());
    return lines.size();
}

}  // namespace

TEST_CASE("a GPU without bad habits gets no notice about its times") {
    const Simulator simulator(each_runtime());
    const Trace trace = simulator.trace(scenario("timed-work"));
    CHECK(verdicts(trace, simulator) == all_right);
    CHECK(!contains(trace.report_text(), "timestamps"));
}

TEST_CASE("copies are timed where a queue latches its profiling bit") {
    const Simulator simulator(each_runtime(), {"--profiling-bit", "latched"});
    CHECK(verdicts(simulator.trace(scenario("timed-work")), simulator) == all_right);
}

TEST_CASE("inverted and overlapping times are repaired, with a notice") {
    const Simulator simulator(each_runtime(), {"--timestamps", "inverted@2,overlapping"});
    const Trace trace = simulator.trace(scenario("timed-work"));
    CHECK(verdicts(trace, simulator) == all_right);
    check_order(trace);
    for (const char* notice : {"some kernels ended before they began",
                               "some copies ended before they began", "cut off the overlap"})
        CHECK_CONTAINS(trace.report_text(), notice);
}

TEST_CASE("work that a skewed clock puts before its launch or after its wait is moved") {
    for (const char* skew_ns : {"-20000000", "20000000"}) {
        INFO(std::string(skew_ns));
        const Simulator simulator(system_runtime(), {"--clock-skew", skew_ns});
        const Trace trace = simulator.trace(scenario("timed-work"));
        CHECK(verdicts(trace, simulator) == all_right);
        check_order(trace);
        const Json last_wait = trace.events("hsa.api", "hsa_signal_wait_scacquire").back();
        for (const char* kind : {"hsa.dispatch", "hsa.copy"})
            CHECK(recorded(trace, kind).back()["end_ns"] <=
                  last_wait["end_ns"].get<int64_t>() + 2000);
        CHECK_CONTAINS(trace.report_text(), "so Keel moved them");
    }
}

TEST_CASE("kernels keep their order under a jittering clock") {
    const Simulator simulator(each_runtime(), {"--clock-jitter", "200000"});
    const Trace trace = simulator.trace(scenario("timed-work"));
    // The runtime takes the clock's rate from two readings, here only milliseconds apart.
    CHECK(verdicts(trace, simulator, 0.5) == all_right);
    check_order(trace);
}

TEST_CASE("work with zero timestamps has no duration in the report or in any export") {
    const Simulator simulator(each_runtime(), {"--timestamps", "zero@3"});
    const Trace trace = simulator.trace(scenario("timed-work"));
    // Whether the last copy is struck depends on how many kernels loaded the code before it.
    const std::string found = verdicts(trace, simulator);
    CHECK(found.substr(0, 19) == "..x..x..x..x..x ..x");
    const auto untimed = std::ranges::count(found, 'x');

    const Json report = trace.report();
    check_fields(report["untimed_operations"].at(0), R"({"name": "idle", "count": 5})");
    check_fields(report["kernels"].at(0), R"({"count": 10})");
    CHECK(report["kernels"][0]["min_ns"] > 10'000);
    check_fields(report, R"({"complete": false, "lost": 0})");
    const std::string text = trace.report_text();
    CHECK_CONTAINS(text, std::to_string(untimed) + " GPU operations ran without usable times");
    CHECK(!contains(text, "not finished"));

    std::string phases;
    const Json timeline = Json::parse(read_file(exported(trace, "chrome")));
    for (const Json& event : timeline["traceEvents"])
        if (event["name"] == "idle" && event["args"].contains("grid_x")) phases += event["ph"];
    std::ranges::sort(phases);
    CHECK(phases == "XXXXXXXXXXiiiii");
    CHECK_CONTAINS(
        run({"sh", "-c", "cat $(find . -name '*kernel_stats.csv')"}, {}, exported(trace, "csv"))
            .out,
        "\"idle\",10,");
}

TEST_CASE("a subscriber is told which work has no times") {
    const Simulator simulator(system_runtime(), {"--timestamps", "zero@3"});
    const Trace trace = simulator.trace(scenario("timed-work", "[plugins.statistics]"));
    const Json rows = trace.report()["statistics"];
    const auto kernels = std::ranges::find(
        rows, "hsa.dispatch", [](const Json& row) { return row["kind"].get<std::string>(); });
    REQUIRE(kernels != rows.end());
    CHECK(kernels->at("count") == 15);
    CHECK(kernels->at("min_ns") > 10'000);
}

TEST_CASE("times that lie far outside the run are no times, and leave no GPU idle") {
    const Simulator simulator(system_runtime(), {"--clock-skew", "900000000"});
    const Trace trace = simulator.trace(scenario("timed-work"));
    CHECK(verdicts(trace, simulator) == "xxxxxxxxxxxxxxx xxxx");
    const Json report = trace.report();
    for (const char* table : {"gpu_time", "kernels", "copies"})
        CHECK(report.value(table, Json::array()).empty());
}

TEST_CASE("beside rocprofiler-sdk, idle or recording, each tool has the right times") {
    if (!available(newer_runtime())) return;
    const Simulator simulator(newer_runtime());
    const size_t untraced_queues = hardware_queues_untraced(simulator);
    const std::map<std::string, size_t> printed_times{
        {"swaps", 15 + 4}, {"swaps idle", 0}, {"inline", 12 + 4}, {"inline idle", 0}};
    for (const auto& entry : printed_times) {
        INFO(entry.first);
        const Trace trace = beside(simulator, entry.first + " registers");
        CHECK(verdicts(trace, simulator) == all_right);
        CHECK(right_times_of_neighbour(trace, simulator) == entry.second);
        CHECK(trace.report()["complete"] == true);
        for (const Json& kernel : trace.events("hsa.dispatch"))
            CHECK(trace.parent_of(kernel)["name"] == "hsa_signal_store_screlease");
        CHECK(simulator.truth("queue").size() == untraced_queues);
    }
}

TEST_CASE("Keel stands aside while a tool that came first takes over signals") {
    if (!available(newer_runtime())) return;
    const Simulator simulator(newer_runtime());
    CHECK(verdicts(beside(simulator, "swaps idle"), simulator) == all_right);

    const Trace trace = beside(simulator, "swaps later");
    CHECK(verdicts(trace, simulator) == "xxxxxxxxxxxxxxx .xxx");
    CHECK(right_times_of_neighbour(trace, simulator) == 15 + 3);
    CHECK_CONTAINS(trace.result().err, "Keel stands aside and times no kernel");
    CHECK_CONTAINS(trace.result().err, "Keel stands aside and times no copy");
}

TEST_CASE("Keel leaves a tool that came first the plain queues that it keeps track of") {
    const Simulator simulator(each_runtime());
    const size_t untraced_queues = hardware_queues_untraced(simulator);
    const Trace trace = beside(simulator, "inline");
    require_success(trace);
    CHECK(right_times_of_neighbour(trace, simulator) == 12 + 4);
    CHECK(simulator.truth("queue").size() == untraced_queues);
    CHECK_CONTAINS(trace.result().err, "Keel stands aside from the queues of");
    CHECK(trace.report()["complete"] == false);
}
