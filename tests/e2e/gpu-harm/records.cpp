// What the program has waited for survives its end, and each kernel belongs to its own thread.
#include <set>
#include <testing/gpu.hpp>

using namespace testing;

namespace {

/// Each way of waiting meets one of the endings, in turn.
void check_waits(const Simulator& simulator, const Arguments& program, const Arguments& ways) {
    const Arguments endings{"_exit", "exec", "kill"};
    for (size_t i = 0; i < ways.size(); ++i) {
        Arguments command = program;
        command.insert(command.end(), {ways[i], endings[i % endings.size()]});
        INFO(ways[i], ", then ", command.back());
        const Trace trace = simulator.trace({.program = command});
        REQUIRE_MESSAGE(trace.result().status == (command.back() == "kill" ? 137 : 0),
                        trace.result().err);
        const std::vector<Json> truth = simulator.truth("kernel");
        REQUIRE(truth.size() >= 100);
        const auto timed = [&](const char* kind) -> size_t {
            return std::ranges::count_if(trace.events(kind), [](const Json& event) {
                return !event["end_ns"].is_null() && duration_ns(event) > 0;
            });
        };
        CHECK(timed("hsa.dispatch") == truth.size());
        CHECK(timed("hsa.copy") == trace.events("hsa.copy").size());
        if (ways[i] == "copy") CHECK(timed("hsa.copy") > 0);
    }
}

Json hip_call_of(const Trace& trace, Json event) {
    while (!event.is_null() && event["kind"] != "hip.api") event = trace.parent_of(event);
    return event;
}

}  // namespace

TEST_CASE("kernels that an HSA program has waited for keep their times however it ends") {
    check_waits(Simulator(each_runtime()), {built("harm-hsa"), "waits", code_object()},
                {"wait", "load", "any", "group", "handler", "copy", "kernel"});
}

TEST_CASE("kernels that a HIP program has waited for keep their times however it ends") {
    const Runtime runtime = each_runtime();
    if (!present(runtime.hip_program("harm-hip"))) return;
    check_waits(Simulator(runtime), {runtime.hip_program("harm-hip"), "waits"},
                {"device", "stream", "event", "copy", "event-query", "stream-query", "callback"});
}

TEST_CASE("a packet belongs to the thread that took its slot, whoever rings the doorbell") {
    const Trace trace =
        Simulator(each_runtime()).trace({.program = {built("harm-hsa"), "writers", code_object()}});
    REQUIRE_MESSAGE(trace.result().status == 0, trace.result().err);
    const std::vector<Json> written = parse_lines(trace.result().out);
    const std::vector<Json> kernels = trace.events("hsa.dispatch");
    REQUIRE(written.size() == 706);
    REQUIRE(kernels.size() == written.size());
    std::set<Json> threads{kernels[0]["pid"]};
    for (const Json& line : written) threads.insert(line["tid"]);
    for (const Json& kernel : kernels) {
        const Json& writer = written.at(kernel["args"]["grid_x"].get<size_t>() - 1)["tid"];
        const bool is_right =
            writer != 0 ? kernel["tid"] == writer : !threads.contains(kernel["tid"]);
        // No span was open on the writers. The store to the doorbell is the main thread's.
        if (!is_right || !kernel["parent"].is_null()) FAIL(kernel.dump(), " is of ", writer.dump());
    }
}

TEST_CASE("threads whose streams share a queue each get their own kernels and graph nodes") {
    const Runtime runtime = each_runtime();
    if (!present(runtime.hip_program("harm-hip"))) return;
    for (const bool graphs : {false, true}) {
        Arguments program{runtime.hip_program("harm-hip"), "threads"};
        if (graphs) program.emplace_back("graphs");
        const Trace trace = Simulator(runtime).trace({.program = program});
        REQUIRE_MESSAGE(trace.result().status == 0, trace.result().err);
        const std::vector<Json> kernels = trace.events("hsa.dispatch", "tagged");
        REQUIRE(kernels.size() == 3200);
        std::map<Json, int> kernels_of_call;
        for (const Json& kernel : kernels) {
            const Json call = hip_call_of(trace, kernel);
            const Json& stream = kernel["args"]["grid_x"];
            if (call.is_null() || kernel["args"]["stream"] != stream ||
                call["args"]["stream"] != stream || call["tid"] != kernel["tid"] ||
                ++kernels_of_call[call["id"]] > (graphs ? 2 : 1))
                FAIL(kernel.dump(), " has the call ", call.dump());
        }
    }
}
