#include <support/hsa_tables.hpp>
#include <testing/gpu.hpp>

using namespace testing;

namespace {

/// Only the probe is on, so that it alone brings in hsa-queues.
Recording probed(Arguments program, const std::string& options = "") {
    return {.program = std::move(program),
            .config = "enable = [\"queue-probe\"]\n[plugins.queue-probe]\n" + options};
}

Arguments scenario(const std::string& name) {
    return {built("hsa-queues-program"), name, code_object()};
}

int64_t number(const Json& record, const char* key) { return record.at(key).get<int64_t>(); }

std::vector<Json> by_begin(std::vector<Json> records) {
    std::stable_sort(records.begin(), records.end(), [](const Json& a, const Json& b) {
        return number(a, "begin_ns") < number(b, "begin_ns");
    });
    return records;
}

/// Each kernel of the truth file is in the trace once, with its GPU and its times.
void check_against_truth(const Trace& trace, const Simulator& simulator, size_t count) {
    REQUIRE_MESSAGE(trace.result().status == 0, trace.result().err);
    const std::vector<Json> truth = by_begin(simulator.truth("kernel"));
    const std::vector<Json> seen = trace.events("probe.packet");
    REQUIRE(truth.size() == count);
    REQUIRE(seen.size() == count);
    for (size_t i = 0; i < count; ++i) {
        const bool matches =
            seen[i]["name"] == truth[i]["name"] && seen[i]["args"]["node"] == truth[i]["node"] &&
            seen[i]["args"]["items"] == truth[i]["items"] &&
            std::abs(number(seen[i], "begin_ns") - number(truth[i], "begin_ns")) <= 5000 &&
            std::abs(duration_ns(seen[i]) - duration_ns(truth[i])) <= 10;
        if (!matches) FAIL(seen[i].dump(), " is not ", truth[i].dump());
    }
    CHECK(trace.report()["complete"] == true);
}

void check_scenario(const std::string& name, size_t kernels, const std::string& options = "") {
    const Simulator simulator(each_runtime());
    check_against_truth(simulator.trace(probed(scenario(name), options)), simulator, kernels);
}

std::string names_of(const std::vector<Json>& events) {
    std::string names;
    for (const Json& event : events) names += event["name"].get<std::string>() + " ";
    return names;
}

/// A value of one kernel in the metadata that the compiler wrote.
int64_t compiled_value(const std::string& notes, const std::string& kernel,
                       const std::string& key) {
    const size_t begin = notes.rfind("  - .agpr_count", notes.rfind(kernel + ".kd"));
    return std::stoll(notes.substr(notes.find(" ." + key + ":", begin) + key.size() + 3));
}

}  // namespace

TEST_CASE("each kernel is seen once with its times, under drift, and so does the program see it") {
    const Simulator simulator(each_runtime(), {"--clock-drift", "500", "--clock-hz", "100000000"});
    Recording recording = probed({built("gpusim-hsa"), "kernels", code_object()});
    recording.via = either_way();
    const Trace trace = simulator.trace(recording);
    check_against_truth(trace, simulator, 6);
    const std::vector<Json> own = parse_lines(trace.result().out);
    const std::vector<Json> seen = trace.events("probe.packet");
    REQUIRE(own.size() == seen.size());
    for (size_t i = 0; i < own.size(); ++i) {
        CHECK(std::abs(number(own[i], "begin_ns") - number(seen[i], "begin_ns")) <= 10);
        CHECK(std::abs(duration_ns(own[i]) - duration_ns(seen[i])) <= 10);
        CHECK(seen[i]["args"]["number"] == i + 1);
        CHECK(seen[i]["args"]["queue"] == i / 3 + 1);
        CHECK(seen[i]["tid"] == seen[i]["pid"]);
    }
}

TEST_CASE("a kernel is described as its compiler describes it") {
    const Runtime runtime = each_runtime();
    const std::string chip = runtime.major < 6 ? "gfx90a" : "gfx942";
    const Simulator simulator(runtime, {"--topology", chip});
    const std::string file = code_object("registers", chip);
    const Trace trace = simulator.trace(probed({built("hsa-queues-program"), "plain", file}));
    check_against_truth(trace, simulator, 2);
    const std::string assembly = read_file(code_object("registers-assembly", chip));

    const Json scale = trace.events("probe.kernel", "scale(float*, int)").at(0)["args"];
    CHECK(scale["mangled"] == "_Z5scalePfi");
    CHECK(scale["node"] == 1);
    CHECK(scale["lds"] == 1024);
    CHECK(scale["scratch"] ==
          compiled_value(assembly, "_Z5scalePfi", "private_segment_fixed_size"));
    CHECK(scale["kernarg"] == compiled_value(assembly, "_Z5scalePfi", "kernarg_segment_size"));
    CHECK_CONTAINS(scale["uri"].get<std::string>(), "registers-" + chip + ".hsaco");
    CHECK_CONTAINS(run({"nm", "-P", "-t", "d", file}).out,
                   "_Z5scalePfi T " + scale["entry_in_file"].dump() + " ");

    const Json registers = trace.events("probe.kernel", "registers").at(0)["args"];
    const auto rounded = [&](const char* key, int64_t step) {
        return (compiled_value(assembly, "registers", key) + step - 1) / step * step;
    };
    CHECK(registers["sgpr"] == rounded("sgpr_count", 16));
    CHECK(registers["vgpr"] == 44);
    CHECK(44 + number(registers, "agpr") == rounded("vgpr_count", 8));
}

TEST_CASE("GPUs keep KFD's numbers where a container hides one") {
    const Runtime runtime = each_runtime();
    for (const char* flag : {"--hide", "--deny"}) {
        const Simulator simulator(runtime, {flag, "1"});
        const Trace trace = simulator.trace(probed(scenario("plain")));
        check_against_truth(trace, simulator, 2);
        CHECK(trace.events("probe.packet").at(0)["args"]["node"] == 2);
    }
}

TEST_CASE("the program's signals complete in the GPU's order") { check_scenario("order", 400); }

TEST_CASE("signals are passed on without interrupts too") {
    const Simulator simulator(each_runtime());
    Recording recording = probed(scenario("queue-kinds"), "barriers = true");
    recording.env = {{"HSA_ENABLE_INTERRUPT", "0"}};
    const Trace trace = simulator.trace(recording);
    CHECK(trace.result().status == 0);
    CHECK(trace.events("probe.packet").size() == 8);
}

TEST_CASE("threads that outrun a small ring lose nothing") { check_scenario("flood", 2000); }

TEST_CASE("a full ring behind a closed barrier does not block the thread that opens it") {
    check_scenario("gate", 200);
}

TEST_CASE("signals are passed on while the runtime's handler thread is busy") {
    check_scenario("busy-handler", 1);
}

TEST_CASE("single, cooperative and refused queues behave as untraced") {
    check_scenario("queue-kinds", 4);
}

TEST_CASE("a forked child leaves its parent's work alone") { check_scenario("fork", 5); }

TEST_CASE("inserted packets nest, and complete before the clients hear") {
    check_scenario("flood", 2000, "insert = true");
}

TEST_CASE("a long kernel holds back neither its own queue nor another") {
    const Trace trace = Simulator(each_runtime()).trace(probed(scenario("overtake")));
    CHECK(trace.result().status == 0);
    CHECK(trace.events("probe.packet").size() == 200);
    CHECK(trace.report()["lost"] == 1);
}

TEST_CASE("barriers are reported on request") {
    const Simulator simulator(each_runtime());
    const Trace trace = simulator.trace(probed(scenario("fork"), "barriers = true"));
    const std::vector<Json> seen = trace.events("probe.packet", "barrier");
    const std::vector<Json> truth = simulator.truth("barrier");
    REQUIRE(seen.size() == 2);
    REQUIRE(truth.size() == 2);
    for (size_t i = 0; i < seen.size(); ++i)
        CHECK(std::abs(duration_ns(seen[i]) - duration_ns(truth[i])) <= 10);
}

TEST_CASE("work in flight at the end is recorded or counted as lost") {
    const Simulator simulator(each_runtime());
    for (const bool shuts_down : {false, true}) {
        Arguments program = scenario("abandon");
        if (shuts_down) program.emplace_back("shut down");
        const Trace trace = simulator.trace(probed(program));
        CHECK(trace.result().status == 0);
        CHECK(trace.events("probe.packet").size() == 10);
        CHECK(trace.report()["lost"] == 3);
    }
}

TEST_CASE("the runtime can be shut down and started again") {
    const Simulator simulator(each_runtime());
    const Trace trace = simulator.trace(probed(scenario("restart")));
    check_against_truth(trace, simulator, 6);
    const std::string life = "start load unload stop ";
    CHECK(names_of(trace.events("probe.step")) == life + life + life);
    CHECK(trace.events("probe.packet").back()["args"]["number"] == 6);
    CHECK(!contains(trace.result().err, "leak"));  // Debian's runtime counts signals left behind
}

TEST_CASE("a burst of 100000 HIP launches is seen on the launching thread") {
    const Runtime runtime = each_runtime();
    if (!present(runtime.hip_program("gpusim-hip"))) return;
    const Trace trace = Simulator(runtime).trace(
        probed({runtime.hip_program("gpusim-hip"), "100000"}, "record = false"));
    CHECK(trace.result().status == 0);
    CHECK_CONTAINS(trace.result().err, "100000 submitted, 0 off the main thread, 100000 finished");
}

TEST_CASE("HIP's copies, streams and events work, and every kernel is seen") {
    const Runtime runtime = each_runtime();
    if (!present(runtime.hip_program("gpusim-hip"))) return;
    const Simulator simulator(runtime);
    const Trace trace = simulator.trace(probed({runtime.hip_program("gpusim-hip")}));
    CHECK(trace.events("probe.packet", "add").size() == 60);
    check_against_truth(trace, simulator, simulator.truth("kernel").size());
}

TEST_CASE("another tool that intercepts queues sees them too, before Keel or after") {
    const Runtime runtime = each_runtime();
    const Simulator simulator(runtime);
    const std::string tool = built("libpass-through-tool.so");
    const std::string core = build_dir() / "lib/libkeel.so";
    for (const std::string& tools : {tool, core + " " + tool}) {
        Recording recording = probed(scenario("plain"));
        recording.env = {{"HSA_TOOLS_LIB", tools}};
        const Trace trace = simulator.trace(recording);
        check_against_truth(trace, simulator, 2);
        CHECK_CONTAINS(trace.result().err, "other tool: 3 packets");
        CHECK(contains(trace.result().err, "on ROCm 5 Keel cannot check") ==
              (tools == tool && runtime.major < 6));
    }
}

TEST_CASE("a batch that wraps around the ring's end is read whole, as ROCr 7.1 passes it") {
    if (!available(newer_runtime())) return;
    const Simulator simulator(newer_runtime());
    Recording recording = probed(scenario("batches"));
    SUBCASE("as it is") {}
    SUBCASE("and grows larger than the ring") {
        recording = probed(scenario("batches"), "insert = true");
    }
    recording.env = {{"HSA_TOOLS_LIB", (build_dir() / "lib/libkeel.so ").string() +
                                           built("libpass-through-tool.so").string()},
                     {"PASS_THROUGH_BATCHES", "1"}};
    const Trace trace = simulator.trace(recording);
    check_against_truth(trace, simulator, 236);
    for (const Json& kernel : trace.events("probe.packet")) REQUIRE(kernel["tid"] == kernel["pid"]);
}

TEST_CASE("the queues of hsa_amd_queue_create are followed") {
    const Simulator simulator(each_runtime());
    Recording recording = probed(scenario("queue-requests"));
    recording.program.push_back(built("libnewer-table-tool.so"));
    recording.env = {{"HSA_TOOLS_LIB", recording.program.back()}};
    check_against_truth(simulator.trace(recording), simulator, 2);
}

TEST_CASE("an API table of an unknown major version is left alone, and the user is told") {
    Recording recording = probed(scenario("plain"));
    recording.env = {{"HSA_TOOLS_LIB", built("libnewer-table-tool.so")}, {"NEWER_MAJOR", "4"}};
    const Trace trace = Simulator(each_runtime()).trace(recording);
    CHECK(trace.result().out == "hardware doorbell\n");
    CHECK_CONTAINS(trace.report_text(), "a major version that Keel does not know (4)");
    CHECK(trace.report()["complete"] == false);
}

TEST_CASE("packets that no client wants keep their order, and never overflow the ring") {
    const Simulator simulator(each_runtime());
    for (const auto& [name, kernels] : {std::pair{"flood", 2000}, std::pair{"order", 400}}) {
        const Trace trace = simulator.trace(
            probed(scenario(name), "gated = true\n[events]\nexclude = [\"probe.packet\"]"));
        CHECK(trace.result().status == 0);
        CHECK_CONTAINS(trace.result().err, "probe: 0 submitted");
        CHECK(simulator.truth("kernel").size() == kernels);
    }
}

TEST_CASE("with no client the queues are left alone") {
    const Simulator simulator(each_runtime());
    CHECK(simulator.trace(probed(scenario("plain"))).result().out == "intercepted\n");
    CHECK(simulator.trace(probed(scenario("plain"), "subscribe = false")).result().out ==
          "hardware doorbell\n");
}

TEST_CASE("the user is told if the runtime started without the hook") {
    const Simulator simulator(system_runtime());
    Recording recording = probed({built("gpusim-hsa"), "agents"});
    CHECK(!contains(simulator.trace(recording).report_text(), "without Keel's hook"));
    recording.program = scenario("without-tools");
    const Trace trace = simulator.trace(recording);
    CHECK(trace.result().out == "hardware doorbell\n");
    CHECK_CONTAINS(trace.report_text(), "without Keel's hook");
}

TEST_CASE("the doctor names the runtime and the driver, or what is wrong with them") {
    const Arguments doctor{build_dir() / "bin/keel", "doctor"};
    const Runtime runtime = each_runtime();
    const std::string healthy = Simulator(runtime, {"--kfd-version", "1.13"}).run(doctor).out;
    CHECK_CONTAINS(healthy, "/libhsa-runtime64.so.1.");
    CHECK_CONTAINS(healthy, "1.13");
    CHECK(!contains(healthy, "does not start"));
    const std::string locked = Simulator(runtime, {"--fail", "OPEN=EACCES"}).run(doctor).out;
    CHECK_CONTAINS(locked, "join the group");
    CHECK_CONTAINS(locked, "does not start");
}

TEST_CASE("the AMD table's functions are found in the layouts of 5.2, 5.5 and 5.6") {
    using keel::support::hsa::amd_position;
    // From hsa_api_trace.h of each release: async_copy, intercept_create, spm_acquire, cu_get_mask.
    const auto positions = [](size_t slots) {
        return std::vector{amd_position(15, slots), amd_position(37, slots),
                           amd_position(49, slots), amd_position(52, slots)};
    };
    CHECK(positions(48) == std::vector<size_t>{15, 35, 48, 47});
    CHECK(positions(51) == std::vector<size_t>{15, 35, 47, 50});
    CHECK(positions(55) == std::vector<size_t>{15, 37, 49, 52});

    ApiTableVersion newer{.major_id = 4, .minor_id = 64};
    CHECK(keel::support::hsa::table_of(&newer, keel::support::hsa::Table::core) == nullptr);
}
