// API calls and memory, on the real runtimes over the simulator.
#include <set>

#include "scenario.hpp"

using namespace testing;

namespace {

Json last_call(const Trace& trace, const std::string& function) {
    const auto calls = trace.events("hsa.api", function);
    REQUIRE_MESSAGE(!calls.empty(), "no call of ", function);
    return calls.back()["args"];
}

std::set<std::string> functions_in(const Trace& trace) {
    std::set<std::string> names;
    for (const Json& call : trace.events("hsa.api")) names.insert(call["name"].get<std::string>());
    return names;
}

std::vector<uint64_t> memory_in_use(const Trace& trace, const char* agent) {
    std::vector<uint64_t> readings;
    for (const Json& reading : trace.events("hsa.memory_in_use"))
        if (reading["track"]["agent"] == agent) readings.push_back(reading["args"]["bytes"]);
    return readings;
}

}  // namespace

TEST_CASE("calls from all four tables have their arguments and results") {
    const auto [runtime, via] = each_setting();
    const Simulator simulator(runtime);
    Recording recording = scenario("calls");
    recording.via = via;
    const Trace trace = simulator.trace(recording);
    require_success(trace);

    const auto creations = trace.events("hsa.api", "hsa_signal_create");
    REQUIRE(creations.size() == 2);
    check_fields(creations[0]["args"], R"({"initial_value": -5, "num_consumers": 0,
                                           "result": "HSA_STATUS_SUCCESS"})");
    CHECK(creations[0]["args"]["signal"] == printed(trace, "signal"));
    check_fields(creations[1]["args"],
                 R"({"signal": null, "result": "HSA_STATUS_ERROR_INVALID_ARGUMENT"})");
    check_fields(last_call(trace, "hsa_signal_exchange_relaxed"), R"({"value": 9, "result": -5})");
    CHECK(last_call(trace, "hsa_signal_add_relaxed") ==
          Json{{"signal", printed(trace, "signal")}, {"value", -2}});
    check_fields(last_call(trace, "hsa_agent_get_info"),
                 R"({"agent": "GPU 1", "attribute": "HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT"})");
    CHECK(last_call(trace, "hsa_isa_from_name")["name"] == "amdgcn-amd-amdhsa--gfx90a");
    check_fields(
        last_call(trace, "hsa_queue_create"),
        R"({"size": 64, "type": "HSA_QUEUE_TYPE_MULTI", "group_segment_size": 4294967295})");
    CHECK(last_call(trace, "hsa_amd_queue_cu_get_mask")["num_cu_mask_count"] == 512);
    check_fields(last_call(trace, "hsa_amd_memory_fill"), R"({"value": 4294967294, "count": 1})");
    check_fields(last_call(trace, "hsa_ext_image_create_with_layout"),
                 R"({"image_data_layout": "HSA_EXT_IMAGE_DATA_LAYOUT_LINEAR",
                     "image_data_slice_pitch": 4096, "image": null})");
    check_fields(last_call(trace, "hsa_ext_program_finalize"),
                 R"({"program": "0x1234", "call_convention": -1, "options": "-O2"})");

    // A callback's calls nest in the call that made it.
    CHECK(trace.parent_of(trace.events("hsa.api", "hsa_agent_get_info").at(0))["name"] ==
          "hsa_iterate_agents");
    // The program's and no others: not the polling calls, and none of Keel's own.
    CHECK(functions_in(trace).size() == 15);
}

TEST_CASE("patterns choose the functions") {
    const Simulator simulator(system_runtime());
    const auto trace_with = [&](const std::string& options) {
        return simulator.trace(scenario("calls", options));
    };
    CHECK(functions_in(trace_with("api = ['hsa_signal_*']\nexclude = ['*_create', '*_add_*']")) ==
          std::set<std::string>{"hsa_signal_exchange_relaxed", "hsa_signal_load_relaxed"});
    CHECK(functions_in(trace_with("api = ['*']")).size() == 17);
    CHECK(functions_in(trace_with("api = ['default', 'hsa_queue_load_*']")).size() == 16);

    const Trace none = trace_with("api = ['hipMalloc']");
    CHECK(functions_in(none).empty());
    CHECK(none.events("hsa.allocate").size() == 1);
    CHECK_CONTAINS(none.report_text(), "\"hipMalloc\" matches no HSA function");
}

TEST_CASE("allocations and frees move their agent's counter, unless they fail") {
    const Simulator simulator(each_runtime());
    const Trace trace = simulator.trace(scenario("memory"));
    require_success(trace);
    const auto allocations = trace.events("hsa.allocate");
    const auto frees = trace.events("hsa.free");
    REQUIRE(allocations.size() == 3);
    REQUIRE(frees.size() == 2);
    check_fields(allocations[0]["args"], R"({"agent": "GPU 1", "bytes": 3145728, "kind": "pool"})");
    CHECK(allocations[0]["args"]["address"] == printed(trace, "first"));
    CHECK(trace.parent_of(allocations[0])["name"] == "hsa_amd_memory_pool_allocate");
    CHECK(frees[0]["args"]["allocation"] == allocations[0]["id"]);
    CHECK(memory_in_use(trace, "GPU 1") == std::vector<uint64_t>{3 << 20, 8 << 20, 5 << 20});
    CHECK(memory_in_use(trace, "CPU 0") == std::vector<uint64_t>{8192, 0});
}

TEST_CASE("scratch is recorded as it comes and goes") {
    if (!available(newer_runtime())) return;
    const Simulator simulator(newer_runtime());
    const Trace trace =
        simulator.trace({.program = {built("gpusim-hsa"), "scratch", code_object()}});
    require_success(trace);
    const auto allocations = trace.events("hsa.scratch", "scratch_allocate");
    REQUIRE(allocations.size() == simulator.truth("scratch").size());
    REQUIRE(allocations.size() == 3);
    check_fields(allocations[0]["args"], R"({"agent": "GPU 0", "queue": 1, "flags": []})");
    check_fields(allocations[2]["args"], R"({"flags": ["use_once"]})");
    const auto readings = memory_in_use(trace, "GPU 0");
    std::vector<uint64_t> sizes;
    for (const Json& allocation : allocations) sizes.push_back(allocation["args"]["bytes"]);
    CHECK(sizes[0] >= 256 * 64);  // the kernel's one wave, at least
    CHECK(sizes[1] >= 8192 * 64);
    // A queue has one area at a time. Only some releases tell of freeing one to make a larger.
    auto held = readings;
    std::erase(held, 0);
    CHECK(held == sizes);
    CHECK(readings.back() == 0);
}

TEST_CASE("a runtime that is stopped and started again is traced again") {
    const Simulator simulator(each_runtime());
    const Trace trace = simulator.trace(scenario("restart"));
    require_success(trace);
    CHECK(trace.events("hsa.api", "hsa_shut_down").size() == 2);
    CHECK(trace.events("hsa.dispatch").size() == 2);
    CHECK(trace.events("hsa.copy").size() == 2);
    CHECK(memory_in_use(trace, "GPU 1") == std::vector<uint64_t>{4 << 20, 0, 4 << 20, 0});
    check_fields(trace.report(), R"({"lost": 0, "complete": true})");
}

TEST_CASE("each kind of activity can be switched off") {
    const Simulator simulator(system_runtime());
    std::set<std::string> kinds;
    for (const char* name : {"kernels", "copies"}) {
        const Trace trace =
            simulator.trace(scenario(name, "dispatches = false\ncopies = false\nmemory = false"));
        for (const Json& event : trace.events())
            if (const std::string kind = event["kind"]; kind.starts_with("hsa."))
                kinds.insert(kind);
    }
    CHECK(kinds == std::set<std::string>{"hsa.api"});
}
