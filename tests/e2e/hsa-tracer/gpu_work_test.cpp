// Kernels and copies, against the simulator's record of what the GPUs did.
#include <algorithm>
#include <csignal>

#include "scenario.hpp"

using namespace testing;

namespace {

using Events = std::vector<Json>;

const Arguments drifting_clock{"--clock-drift", "200", "--clock-offset", "123456789012"};

std::string agent_name(const Json& node) {
    return node == 0 ? "CPU 0" : "GPU " + std::to_string(node.get<int>() - 1);
}

void check_times(const Json& event, const Json& truth) {
    INFO(event.dump(), " against ", truth.dump());
    const int64_t true_ns = duration_ns(truth);
    CHECK(std::abs(duration_ns(event) - true_ns) <= std::max<int64_t>(10, true_ns / 1000));
    CHECK(std::abs(event["begin_ns"].get<int64_t>() - truth["begin_ns"].get<int64_t>()) <= 5000);
}

uint64_t items_of(const Json& dispatch) {
    const Json& args = dispatch["args"];
    return args["grid_x"].get<uint64_t>() * args["grid_y"].get<uint64_t>() *
           args["grid_z"].get<uint64_t>();
}

/// Each of the simulator's kernels is in the trace once, and nothing else is. Within a queue they
/// begin in order, and both sides number the queues in the order of their creation.
void check_kernels(const Trace& trace, const Simulator& simulator) {
    Events dispatches = trace.events("hsa.dispatch");
    Events truth = simulator.truth("kernel");
    REQUIRE(!truth.empty());
    REQUIRE(dispatches.size() == truth.size());
    std::ranges::stable_sort(dispatches, {},
                             [](const Json& e) { return e["track"]["queue"].get<int>(); });
    std::ranges::sort(truth, {}, [](const Json& k) {
        return std::pair<int, uint64_t>(k["queue"], k["begin_ns"]);
    });
    std::map<uint64_t, std::string> symbols;
    for (const Json& symbol : trace.events("hsa.kernel_symbol"))
        symbols[symbol["args"]["kernel_id"]] = symbol["args"]["symbol"];
    for (size_t i = 0; i < truth.size(); ++i) {
        CHECK(truth[i]["name"] == symbols[dispatches[i]["args"]["kernel_id"]]);
        CHECK(dispatches[i]["track"]["agent"] == agent_name(truth[i]["node"]));
        CHECK(truth[i]["items"] == items_of(dispatches[i]));
        check_times(dispatches[i], truth[i]);
    }
}

/// The same for copies, where none is split. All that may be left over is the runtime's own
/// loading of code, which it does with a kernel.
void check_copies(const Trace& trace, const Simulator& simulator) {
    Events truth = simulator.truth("copy");
    REQUIRE(!truth.empty());
    std::multimap<int64_t, Json> unmatched;
    for (const Json& copy : truth) unmatched.emplace(copy["begin_ns"], copy);
    for (const Json& copy : trace.events("hsa.copy")) {
        if (copy["track"]["agent"] == "CPU 0") continue;  // no GPU saw it
        const auto found = std::find_if(
            unmatched.lower_bound(copy["begin_ns"].get<int64_t>() - 5000), unmatched.end(),
            [&](const auto& entry) { return entry.second["bytes"] == copy["args"]["bytes"]; });
        REQUIRE_MESSAGE(found != unmatched.end(), copy.dump());
        const Json& record = found->second;
        CHECK(copy["track"]["agent"] == agent_name(record["node"]));
        CHECK(copy["args"]["src_agent"] == agent_name(record["from_node"]));
        CHECK(copy["args"]["dst_agent"] == agent_name(record["to_node"]));
        check_times(copy, record);
        unmatched.erase(found);
    }
    for (const auto& [begin_ns, copy] : unmatched) CHECK(copy["engine"] != "sdma");
}

Json row_with(const Json& table, const char* expected) {
    const Json fields = Json::parse(expected);
    for (const Json& row : table) {
        Json changed = row;
        changed.update(fields);
        if (changed == row) return row;
    }
    FAIL("no row with ", std::string(expected), " in ", table.dump());
    return {};
}

/// The time in which some of the records ran, by sweeping over their edges.
int64_t covered_ns(const Events& records) {
    std::map<int64_t, int> edges;
    for (const Json& record : records) ++edges[record["begin_ns"]], --edges[record["end_ns"]];
    int64_t total = 0;
    int64_t previous = 0;
    int running = 0;
    for (const auto& [time, change] : edges) {
        if (running > 0) total += time - previous;
        running += change;
        previous = time;
    }
    return total;
}

}  // namespace

TEST_CASE("each kernel appears once with the GPU's times, under a drifting clock") {
    const auto [runtime, via] = each_setting();
    const Simulator simulator(runtime, drifting_clock);
    Recording recording = scenario("kernels");
    recording.via = via;
    const Trace trace = simulator.trace(recording);
    require_success(trace);
    check_kernels(trace, simulator);
    CHECK(trace.events("hsa.barrier").empty());

    const Json scale = trace.events("hsa.dispatch", "scale(float*, int)").at(0);
    check_fields(scale["args"], R"({"grid_x": 128, "grid_y": 6, "grid_z": 5, "workgroup_x": 64,
        "workgroup_y": 2, "workgroup_z": 1, "lds_bytes": 1024, "dispatch_id": 1, "stream": null})");
    CHECK(scale["args"]["scratch_bytes"] >= 4000);
    CHECK(scale["args"]["vgpr_count"] > 0);
    CHECK(scale["args"]["sgpr_count"] > 0);
    const Json launch = trace.parent_of(scale);
    CHECK(launch["name"] == "hsa_signal_store_screlease");
    CHECK(launch["tid"] == scale["tid"]);

    const Json symbol = trace.events("hsa.kernel_symbol", "scale(float*, int)").at(0)["args"];
    CHECK(symbol["address"] == printed(trace, "scale"));
    const auto number = [](const Json& hex) { return std::stoll(hex.get<std::string>(), {}, 16); };
    const Json code = trace.events("hsa.code_object").at(0)["args"];
    const int64_t entry = number(symbol["address"]) + symbol["entry_offset"].get<int64_t>();
    CHECK(entry % 256 == 0);
    CHECK(entry > number(code["load_address"]));
    CHECK(entry < number(code["load_address"]) + code["load_bytes"].get<int64_t>());
    CHECK_CONTAINS(code["uri"].get<std::string>(), "kernels-gfx90a.hsaco");
    CHECK(trace.events("hsa.code_object_unload").size() == 2);
}

TEST_CASE("on gfx942, kernels and copies have the GPU's times") {
    if (!available(newer_runtime())) return;
    Arguments flags = drifting_clock;
    flags.insert(flags.end(), {"--topology", "gfx942"});
    const Simulator simulator(newer_runtime(), flags);
    check_kernels(simulator.trace(scenario("kernels", "", "gfx942")), simulator);
    check_copies(simulator.trace(scenario("own-times")), simulator);
}

TEST_CASE("the report totals the kernels, and counts overlapping ones once as busy time") {
    const Simulator simulator(system_runtime());
    const Trace trace = simulator.trace(scenario("kernels"));
    const Json report = trace.report();
    const Json idle = report["kernels"].at(0);
    check_fields(idle, R"({"name": "idle", "count": 200})");
    // Each GPU runs 100, of 10 us and 1 ns for each of 1,000 to 100,000 items.
    CHECK(idle["total_ns"].get<double>() == doctest::Approx(2 * (1e6 + 5050e3)).epsilon(0.001));

    Events second = simulator.truth("kernel");
    std::erase_if(second, [](const Json& kernel) { return kernel["node"] != 2; });
    const Json gpu = row_with(report["gpu_time"], R"({"agent": "GPU 1", "kernels": 101})");
    CHECK(gpu["busy_ns"].get<double>() == doctest::Approx(covered_ns(second)).epsilon(0.001));
    CHECK_CONTAINS(trace.result().err, "scale(float*, int)");
}

TEST_CASE("barrier packets are recorded on request") {
    const Simulator simulator(each_runtime());
    const Trace trace = simulator.trace(scenario("kernels", "barriers = true"));
    const auto barriers = trace.events("hsa.barrier", "barrier_and");
    REQUIRE(barriers.size() == 4);
    for (const Json& barrier : barriers)
        for (const Json& kernel : trace.events("hsa.dispatch"))
            if (kernel["track"]["queue"] == barrier["track"]["queue"])
                CHECK(barrier["end_ns"] >= kernel["end_ns"]);
}

TEST_CASE("every form of copy has its bytes, agents and times, and split ones give no rate") {
    const auto [runtime, via] = each_setting();
    const Simulator simulator(runtime, drifting_clock);
    Recording recording = scenario("copies");
    recording.via = via;
    const Trace trace = simulator.trace(recording);
    require_success(trace);

    const Json expected = Json::parse(R"([
        ["host_to_device", "CPU 0", "GPU 0", 1048576], ["device_to_device", "GPU 0", "GPU 0", 1048560],
        ["device_to_device", "GPU 0", "GPU 1", 600000], ["device_to_host", "GPU 1", "CPU 0", 262144],
        ["host_to_host", "CPU 0", "CPU 0", 1000], ["device_to_device", "GPU 0", "GPU 1", 2000],
        ["host_to_device", "CPU 0", "GPU 0", 3840], ["host_to_device", "CPU 0", "GPU 0", 3000]])");
    const Events copies = trace.events("hsa.copy");
    const Events truth = simulator.truth("copy");
    REQUIRE(copies.size() == (runtime.major >= 6 ? 8 : 7));  // 5.2 cannot pick an engine
    for (size_t i = 0; i < copies.size(); ++i) {
        const Json& args = copies[i]["args"];
        CHECK(Json{copies[i]["name"], args["src_agent"], args["dst_agent"], args["bytes"]} ==
              expected[i]);
        CHECK_CONTAINS(trace.parent_of(copies[i])["name"].get<std::string>(), "async_copy");
        if (copies[i]["name"] == "host_to_host") continue;  // no GPU saw it
        const auto whole =
            std::ranges::find(truth, args["bytes"], [](const Json& t) { return t["bytes"]; });
        CHECK(args["split"] == (whole == truth.end()));
        if (whole != truth.end()) check_times(copies[i], *whole);
    }
    CHECK(copies[2]["args"]["split"] == (runtime.major >= 6));
    CHECK(copies[0]["args"]["src"] == printed(trace, "host"));
    CHECK(copies[0]["args"]["dst"] == printed(trace, "near"));

    const Json table = trace.report()["copies"];
    const Json down = row_with(table, R"({"src_agent": "GPU 1", "bytes": 262144, "count": 1})");
    // 1 us, and then the link's 32 GB/s.
    CHECK(down["gb_per_s"].get<double>() ==
          doctest::Approx(262144 / (1000 + 8192.0)).epsilon(0.002));
    const Json peer =
        row_with(table, R"({"src_agent": "GPU 0", "dst_agent": "GPU 1", "count": 2})");
    CHECK(peer["gb_per_s"].is_null() == (runtime.major >= 6));
}

TEST_CASE("a peer copy is not marked as split when splitting is off") {
    if (!available(newer_runtime())) return;
    const Simulator simulator(newer_runtime());
    Recording recording = scenario("copies");
    recording.env = {{"HSA_ENABLE_SDMA_GANG", "0"}};
    const Trace trace = simulator.trace(recording);
    check_copies(trace, simulator);
    CHECK(trace.events("hsa.copy").at(2)["args"]["split"] == false);
}

TEST_CASE("the program's signals and copy times behave as they do untraced") {
    const Simulator simulator(each_runtime());
    for (const char* name : {"copy-burst", "copy-in-handler", "own-times"}) {
        INFO(std::string(name));
        const Recording recording = scenario(name);
        REQUIRE(simulator.run(recording.program).status == 0);
        const Trace trace = simulator.trace(recording);
        require_success(trace);
        check_copies(trace, simulator);
        if (std::string(name) != "own-times") continue;
        const Events truth = simulator.truth("copy");
        CHECK(std::abs(std::stoll(printed(trace, "first"), {}, 16) - duration_ns(truth[0])) <= 20);
        CHECK(std::abs(std::stoll(printed(trace, "second"), {}, 16) - duration_ns(truth[1])) <= 20);
    }
}

TEST_CASE("work that never finishes stays in the trace, open") {
    Runtime runtime;
    bool killed = false;
    SUBCASE("at exit, where it also counts as lost") { runtime = each_runtime(); }
    SUBCASE("when the program is killed") { killed = true; }
    const Simulator simulator(runtime);
    Recording recording = scenario("stuck");
    if (killed) recording.program.emplace_back("kill");
    const Trace trace = simulator.trace(recording);
    CHECK(trace.result().status == (killed ? 128 + SIGKILL : 0));
    CHECK(trace.events("hsa.dispatch", "store_value").at(0)["end_ns"].is_null());
    CHECK(trace.events("hsa.copy").at(0)["end_ns"].is_null());
    CHECK_CONTAINS(trace.report_text(), "the oldest is the kernel store_value on GPU 0");
    if (!killed) check_fields(trace.report(), R"({"lost": 2, "complete": false})");
}

TEST_CASE("another plugin can name the stream of kernels and copies") {
    const Simulator simulator(system_runtime());
    const Trace trace = simulator.trace(scenario("restart", "[plugins.stream-setter]"));
    for (const char* kind : {"hsa.dispatch", "hsa.copy"}) {
        const Json event = trace.events(kind).at(0);
        CHECK(event["track"]["stream"] == 7);
        CHECK(event["args"]["device"] == 1);
    }
}

TEST_CASE("a HIP program's kernels and copies appear once each") {
    const auto [runtime, via] = each_setting();
    if (!present(runtime.hip_program("gpusim-hip"))) return;
    const Simulator simulator(runtime, drifting_clock);
    const Trace trace =
        simulator.trace({.program = {runtime.hip_program("gpusim-hip")}, .via = via});
    require_success(trace);
    CHECK(trace.events("hsa.dispatch", "add").size() == 60);
    check_kernels(trace, simulator);
    check_copies(trace, simulator);
    const Json report = trace.report();
    check_fields(report, R"({"lost": 0, "complete": true})");

    // On each GPU the program copies 3, 1001 and 2^20 integers, which HIP does with a kernel.
    int64_t kernels_ns = 0;
    for (const Json& kernel : trace.events("hsa.dispatch"))
        if (kernel["args"].value("direction", "") == "device_to_device" &&
            kernel["track"]["agent"] == "GPU 1")
            kernels_ns += duration_ns(kernel);
    const Json within =
        row_with(report["copies"], R"({"src_agent": "GPU 1", "dst_agent": "GPU 1"})");
    check_fields(within, R"({"name": "device_to_device", "count": 3, "bytes": 4198320})");
    CHECK(within["total_ns"] == kernels_ns);
    CHECK(!contains(report["kernels"].dump(), "copyBuffer"));
    const fs::path sheets = trace.directory() / "csv";
    REQUIRE(keel({"export", trace.directory(), "-f", "csv", "-o", sheets}).status == 0);
    CHECK_CONTAINS(run({"sh", "-c", "grep -rl copyBuffer ."}, {}, sheets).out, "kernel_trace.csv");
}

TEST_CASE("HIP's copies of rectangles have their bytes and addresses") {
    const Runtime runtime = each_runtime();
    if (!present(runtime.hip_program("gpusim-hip"))) return;
    const Trace trace =
        Simulator(runtime).trace({.program = {runtime.hip_program("gpusim-hip"), "rectangles"}});
    require_success(trace);
    const auto number = [](const std::string& hex) { return std::stoll(hex, {}, 16); };
    const int64_t memory = number(printed(trace, "memory"));
    for (const auto& [name, bytes] : {std::pair{"RectAligned", 1280}, std::pair{"Rect", 1010}}) {
        const Json copy =
            trace.events("hsa.dispatch", std::string("__amd_rocclr_copyBuffer") + name)
                .at(0)["args"];
        CHECK(copy["bytes"] == bytes);
        CHECK(number(copy["src"]) == memory + 32);
        CHECK(number(copy["dst"]) == memory + 65536);
    }
}

TEST_CASE("kernels in the extended packets of gfx1250 have their grid and times") {
    const Simulator simulator(each_runtime());
    const Trace trace = simulator.trace(scenario("extended"));
    require_success(trace);
    check_kernels(trace, simulator);
    check_fields(trace.events("hsa.dispatch").at(1)["args"],
                 R"({"grid_x": 640, "grid_y": 12, "grid_z": 2, "workgroup_x": 64})");
    check_fields(trace.report(), R"({"lost": 0, "complete": true})");
}

TEST_CASE("100,000 launches in a burst are all recorded") {
    const Runtime runtime = each_runtime();
    if (!present(runtime.hip_program("gpusim-hip"))) return;
    const Trace trace =
        Simulator(runtime).trace({.program = {runtime.hip_program("gpusim-hip"), "100000"}});
    require_success(trace);
    const Json report = trace.report();
    CHECK(row_with(report["kernels"], R"x({"name": "nothing()"})x")["count"] == 100'000);
    CHECK(report["lost"] == 0);
}

TEST_CASE("an OpenMP kernel shows its function and line, and leads to its target region") {
    const auto [runtime, via] = each_setting();
    const Simulator simulator(runtime, drifting_clock);
    const Trace trace = simulator.trace(
        {.program = {built("example-offload")}, .via = via, .env = {{"OMP_NUM_THREADS", "2"}}});
    require_success(trace);
    check_kernels(trace, simulator);
    check_copies(trace, simulator);

    const Json copies = trace.report()["copies"];
    CHECK(row_with(copies, R"({"name": "host_to_device"})")["bytes"] >= 2 * (4 << 20));
    CHECK(row_with(copies, R"({"name": "device_to_host"})")["bytes"] >= 5 * (4 << 20));

    const std::string source = read_file(source_dir() / "examples/offload.c");
    const std::string before = source.substr(0, source.find("#pragma omp target teams"));
    const auto line = std::ranges::count(before, '\n') + 1;
    const auto kernels =
        trace.events("hsa.dispatch", "diffuse (omp target, line " + std::to_string(line) + ")");
    CHECK(kernels.size() == 100);
    std::map<uint64_t, int> launches;
    for (Json cause : kernels) {
        while (!cause.is_null() && cause["kind"] != "ompt.target") cause = trace.parent_of(cause);
        REQUIRE(!cause.is_null());
        CHECK(++launches[cause["id"]] == 1);
    }
}
