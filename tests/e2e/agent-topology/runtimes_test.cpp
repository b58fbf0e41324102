// The topology against the real ROCm libraries, and in traces, on the simulator.
#include <sstream>
#include <testing/gpu.hpp>

#include "trees.hpp"

using namespace testing;

namespace {

constexpr const char* mi210 = "mi210-8gpu-2hives";

Listing list_agents(const Simulator& simulator, const Environment& env = {}) {
    const Result result = simulator.run({build_dir() / "bin/keel", "agents", "--json"}, env);
    REQUIRE_MESSAGE(result.status == 0, result.err);
    return {Json::parse(result.out), result.err};
}

std::string hip_step(const Runtime& runtime) {
    return "hip=libamdhip64.so." + std::to_string(runtime.major);
}

/// The line that topology-steps prints if the runtime shows the GPUs of these ranks: "2,0".
std::string bus_line(const std::string& runtime, const std::string& ranks, const Json& agents) {
    std::ostringstream line;
    line << runtime << std::hex;
    for (size_t i = 0; i < ranks.size(); i += 2)
        for (const Json& agent : agents)
            if (agent["type"] == "GPU" && agent["logical_node_type_id"] == ranks[i] - '0')
                line << ' ' << (agent["location_id"].get<int>() >> 8);
    return line.str() + "\n";
}

/// Checks each key of `theirs`. libhsakmt has 0 for an absent key, and flags come as words.
void check_agrees(const Json& ours, const Json& theirs) {
    for (const auto& field : theirs.items()) {
        INFO(field.key());
        const Json& value = ours.at(field.key());
        if (field.value().is_string()) {
            std::string words;
            for (const Json& name : value) words += name.get<std::string>() + " ";
            CHECK(words == field.value().get<std::string>());
        } else if (field.value().is_array()) {
            // libhsakmt appends the routes through other nodes to the links.
            REQUIRE(value.size() <= field.value().size());
            if (field.key() != "io_links") CHECK(value.size() == field.value().size());
            for (size_t i = 0; i < value.size(); ++i) check_agrees(value[i], field.value()[i]);
        } else {
            CHECK((value.is_null() ? Json(0) : value) == field.value());
        }
    }
}

/// The first value of each "Key: value" line, for each agent that rocminfo prints.
std::vector<std::map<std::string, std::string>> parse_rocminfo(const std::string& text) {
    std::vector<std::map<std::string, std::string>> agents;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
        if (line.starts_with("Agent ")) agents.emplace_back();
        const size_t colon = line.find(':');
        const size_t value = line.find_first_not_of(' ', colon + 1);
        if (agents.empty() || colon == std::string::npos || value == std::string::npos) continue;
        const size_t key = line.find_first_not_of(' ');
        agents.back().emplace(line.substr(key, colon - key),
                              line.substr(value, line.find_last_not_of(' ') + 1 - value));
    }
    return agents;
}

/// What the trace calls the agent of each "use" step.
std::vector<std::string> used_names(const Trace& trace) {
    REQUIRE_MESSAGE(trace.result().status == 0, trace.result().err);
    std::vector<std::string> names;
    for (const Json& event : trace.events("steps.use")) names.push_back(event["args"]["agent"]);
    return names;
}

using Names = std::vector<std::string>;

}  // namespace

TEST_CASE("ROCr and HIP 6.3 show the GPUs that each setting of the variables predicts") {
    if (!available(newer_runtime()) || !has_capture(mi210)) return;
    const Scratch scratch;
    const fs::path topology = completed_capture(scratch, mi210);
    const Simulator simulator(newer_runtime(), {"--topology", topology});
    const fs::path steps = built("topology-steps");
    for (const VisibilityCase& expected : visibility_cases()) {
        INFO(expected.text());
        const Json agents = list_agents(simulator, expected.env).agents;
        CHECK(seen_by("hsa", agents) == expected.hsa);
        CHECK(seen_by("hip", agents) == expected.hip);
        CHECK(simulator.run({steps, hip_step(newer_runtime()), "hsa"}, expected.env).out ==
              bus_line("hip", expected.hip, agents) + bus_line("hsa", expected.hsa, agents));
    }
}

TEST_CASE("a denied GPU or one with no render node is skipped as the runtime skips it") {
    const Runtime runtime = each_runtime();
    for (const std::string fault : {"--deny", "--hide"}) {
        INFO(fault);
        const Simulator simulator(runtime, {fault, "1"});
        const Environment env = {{"ROCR_VISIBLE_DEVICES", "0"}};
        const Listing listing = list_agents(simulator, env);
        CHECK(listing.agents.size() == (fault == "--deny" ? 2 : 3));
        CHECK(listing.agents.back()["node_id"] == 2);
        CHECK(listing.agents.back()["hsa_device"] == 0);
        CHECK_CONTAINS(listing.notes,
                       fault == "--deny" ? "node 1: left out: denied" : "node 1: no render node");
        CHECK(simulator.run({built("topology-steps"), "hsa"}, env).out ==
              bus_line("hsa", seen_by("hsa", listing.agents), listing.agents));
    }
}

TEST_CASE("the records agree with libhsakmt") {
    if (!present(built("topology-hsakmt"))) return;
    const Scratch scratch;
    Arguments flags;
    SUBCASE("built-in machine") {}
    for (const char* capture : {mi210, "w6600m-laptop"}) {
        SUBCASE(capture) {
            if (!has_capture(capture)) return;
            flags = {"--topology", completed_capture(scratch, capture)};
        }
    }
    const Simulator simulator(system_runtime(), flags);
    const Result result = simulator.run({built("topology-hsakmt")});
    REQUIRE_MESSAGE(result.status == 0, result.err);
    const Json theirs = Json::parse(result.out);
    const Json ours = list_agents(simulator).agents;
    REQUIRE(ours.size() == theirs.size());
    for (size_t node = 0; node < ours.size(); ++node) {
        INFO("node ", node);
        CHECK(!ours[node]["io_links"].empty());
        check_agrees(ours[node], theirs[node]);
    }
}

TEST_CASE("the records agree with rocminfo") {
    const Simulator simulator(each_runtime());
    if (!present("/usr/bin/rocminfo")) return;
    const auto theirs = parse_rocminfo(simulator.run({"rocminfo"}).out);
    const Json ours = list_agents(simulator).agents;
    REQUIRE(ours.size() == theirs.size());
    using Keys = std::map<std::string, std::string>;
    const Keys texts = {{"Device Type", "type"},
                        {"Vendor Name", "vendor_name"},
                        {"Name", "name"},
                        {"Marketing Name", "product_name"}};
    const Keys gpu_numbers = {{"Compute Unit", "cu_count"},
                              {"SIMDs per CU", "simd_per_cu"},
                              {"Shader Engines", "num_shader_banks"},
                              {"Shader Arrs. per Eng.", "simd_arrays_per_engine"},
                              {"Wavefront Size", "wave_front_size"},
                              {"Max Waves Per CU", "max_waves_per_cu"},
                              {"Workgroup Max Size", "workgroup_max_size"},
                              {"Grid Max Size", "grid_max_size"},
                              {"Max Clock Freq. (MHz)", "max_engine_clk_fcompute"},
                              {"Chip ID", "device_id"},
                              {"BDFID", "location_id"},
                              {"Node", "node_id"}};
    for (size_t node = 0; node < ours.size(); ++node) {
        for (const auto& [label, key] : texts) CHECK(ours[node][key] == theirs[node].at(label));
        if (ours[node]["type"] == "CPU") continue;
        for (const auto& [label, key] : gpu_numbers)
            CHECK(ours[node][key] == std::stoull(theirs[node].at(label)));
        CHECK(ours[node]["uuid"] == theirs[node].at("Uuid"));
        CHECK(ours[node]["local_mem_size"] == std::stoull(theirs[node].at("Size")) * 1024);
        CHECK(ours[node]["family_id"].is_number());
    }
}

TEST_CASE("a trace names each GPU as the program's own runtime numbers it") {
    const Simulator simulator(system_runtime());
    const Via via = either_way();
    const auto names = [&](const std::string& start, const Environment& env) {
        return used_names(
            simulator.trace({.program = {built("topology-steps"), start, "use=0", "use=1", "use=2"},
                             .via = via,
                             .env = env}));
    };
    CHECK(names("hsa", {{"ROCR_VISIBLE_DEVICES", "1,0"}}) == Names{"CPU 0", "GPU 1", "GPU 0"});
    CHECK(names("hsa", {{"HIP_VISIBLE_DEVICES", "1"}}) == Names{"CPU 0", "GPU 0", "GPU 1"});
    CHECK(names(hip_step(system_runtime()), {{"HIP_VISIBLE_DEVICES", "1"}}) ==
          Names{"CPU 0", "hidden GPU (node 1)", "GPU 0"});
}

TEST_CASE("the variables count as they are when the runtime starts") {
    if (!available(newer_runtime())) return;
    const Simulator simulator(newer_runtime());
    const auto names = [&](Arguments steps) {
        steps.insert(steps.begin(), built("topology-steps"));
        return used_names(
            simulator.trace({.program = steps, .config = "enable = [\"agent-topology\"]\n"}));
    };
    CHECK(names({"use=0", "HIP_VISIBLE_DEVICES=1", hip_step(newer_runtime()), "use=2"}) ==
          Names{"CPU 0", "GPU 0"});
    CHECK(names({"hsa", "ROCR_VISIBLE_DEVICES=1", "use=2"}) == Names{"GPU 1"});
    CHECK(names({"use=2", "fork", "ROCR_VISIBLE_DEVICES=1", "hsa", "use=2"}) ==
          Names{"GPU 1", "GPU 0"});
}

TEST_CASE("a trace holds each agent's record, and its report the visible GPUs") {
    const Simulator simulator(system_runtime());
    const Environment env = {{"ROCR_VISIBLE_DEVICES", "1"}};
    const Trace trace = simulator.trace({.program = {built("topology-steps"), "use=2"},
                                         .config = "[plugins.agent-topology]\ndetail = \"full\"\n",
                                         .env = env});
    const Json agents = list_agents(simulator, env).agents;
    const std::vector<Json> events = trace.events("agent.device");
    REQUIRE(events.size() == 3);
    const Json& recorded = events[2]["args"];
    size_t compared = 0;
    for (const auto& field : agents[2].items()) {
        if (!recorded.contains(field.key()) || field.value().is_structured()) continue;
        CHECK_MESSAGE(recorded[field.key()] == field.value(), field.key());
        ++compared;
    }
    CHECK(compared > 50);
    CHECK(recorded["link_type"] == Json{"PCIe", "XGMI"});
    CHECK(recorded["link_node_to"] == Json{0, 1});
    CHECK(recorded["grid_max_dim_y"] == agents[2]["grid_max_dim"]["y"]);
    CHECK(recorded["cache_size"].size() == agents[2]["caches_count"]);

    const Json gpus = trace.report()["gpus"];
    REQUIRE(gpus.size() == 1);
    CHECK(gpus[0]["node_id"] == 2);
    CHECK(gpus[0]["label"] == "GPU 0");
    CHECK(gpus[0]["name"] == "gfx90a");
}

TEST_CASE("on a host with no KFD a trace holds the CPUs, and lists no GPU") {
    if (fs::exists("/sys/class/kfd")) return skip("this host has KFD");
    const Trace trace({.program = {built("topology-steps"), "use=0"}});
    CHECK(used_names(trace) == Names{"CPU 0"});
    for (const Json& event : trace.events("agent.device")) CHECK(event["args"]["type"] == "CPU");
    CHECK(trace.report()["gpus"] == Json::array());
    // The program links the HSA runtime, so the report says why that could not start.
    CHECK_CONTAINS(trace.report_text(), "no work ran on an AMD GPU");
}

TEST_CASE("the doctor counts the GPUs and names a device that cannot be opened") {
    const Arguments doctor = {build_dir() / "bin/keel", "doctor"};
    CHECK_CONTAINS(Simulator(system_runtime()).run(doctor, {{"HIP_VISIBLE_DEVICES", "1"}}).out,
                   "2 found; HSA sees 2 and HIP 1");
    CHECK_CONTAINS(Simulator(system_runtime(), {"--fail", "OPEN=EACCES"}).run(doctor).out,
                   "join the group that owns it");
}
