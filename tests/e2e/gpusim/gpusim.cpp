#include <set>
#include <testing/gpu.hpp>

using namespace testing;

namespace {

/// The output of a scenario of gpusim-hsa, which must succeed.
std::string run_hsa(const Simulator& simulator, const std::string& scenario,
                    const std::string& chip = "gfx90a", const Environment& env = {}) {
    const Result result =
        simulator.run({built("gpusim-hsa"), scenario, code_object("kernels", chip)}, env);
    REQUIRE_MESSAGE(result.status == 0, result.err);
    return result.out;
}

int64_t number(const Json& record, const char* key) { return record.at(key).get<int64_t>(); }

bool same_times(const Json& a, const Json& b) {
    return std::abs(number(a, "begin_ns") - number(b, "begin_ns")) <= 3 &&
           std::abs(number(a, "end_ns") - number(b, "end_ns")) <= 3;
}

void check_kernels(const Simulator& simulator, const std::string& chip) {
    const std::vector<Json> reported = parse_lines(run_hsa(simulator, "kernels", chip));
    const std::vector<Json> truth = simulator.truth("kernel");
    REQUIRE(reported.size() == 6);
    REQUIRE(truth.size() == 6);
    for (size_t i = 0; i < truth.size(); ++i) {
        INFO(truth[i].dump(), " against ", reported[i].dump());
        CHECK(truth[i]["name"] == "store_value");
        CHECK(truth[i]["node"] == 1 + i / 3);
        CHECK(std::abs(duration_ns(truth[i]) - 10'000 - number(truth[i], "items")) <= 40);
        CHECK(same_times(truth[i], reported[i]));
    }
}

/// In MB/s, of the copy in the truth file that the runtime reported with these times.
double rate_of(const Json& reported, const std::vector<Json>& truth) {
    for (const Json& copy : truth)
        if (same_times(copy, reported))
            return 1e3 * copy["bytes"].get<double>() /
                   static_cast<double>(duration_ns(copy) - 1000);
    return 0;
}

auto about(double value) { return doctest::Approx(value).epsilon(0.005); }

std::string repeated(const std::string& text, int count) {
    std::string all;
    while (count-- > 0) all += text;
    return all;
}

Result gpusim(Arguments arguments) {
    arguments.insert(arguments.begin(), build_dir() / "bin/keel-gpusim");
    return run(arguments);
}

}  // namespace

TEST_CASE("rocminfo lists the built-in GPUs") {
    const Result result = Simulator(each_runtime()).run({"rocminfo"});
    CHECK(result.status == 0);
    CHECK_CONTAINS(result.out, "Agent 3");
    CHECK_CONTAINS(result.out, "amdgcn-amd-amdhsa--gfx90a");
}

TEST_CASE("barrier packets wait for all or any of their signals") {
    const Simulator simulator(each_runtime());
    run_hsa(simulator, "barriers");
    CHECK(simulator.truth("barrier").size() == 1002);
}

TEST_CASE("the runtime reports the truth file's kernel times, whatever the clock") {
    const Runtime runtime = each_runtime();
    check_kernels(Simulator(runtime), "gfx90a");
    check_kernels(Simulator(runtime, {"--clock-hz", "100000000", "--clock-drift", "-250.5",
                                      "--clock-offset", "987654321"}),
                  "gfx90a");
}

TEST_CASE("gfx942 runs kernels") {
    if (available(newer_runtime()))
        check_kernels(Simulator(newer_runtime(), {"--topology", "gfx942"}), "gfx942");
}

TEST_CASE("a GPU whose topology counts no XCC runs kernels") {
    const Scratch tree;
    fs::copy(build_dir() / "share/keel/gpusim/gfx90a", tree.path(), fs::copy_options::recursive);
    std::string properties = read_file(tree / "nodes/1/properties");
    write_file(tree / "nodes/1/properties",
               properties.replace(properties.find("num_xcc 1"), 9, "num_xcc 0"));
    check_kernels(Simulator(system_runtime(), {"--topology", tree.path()}), "gfx90a");
}

TEST_CASE("the GPU's clock has the rate, drift and offset that were asked for") {
    const Simulator simulator(system_runtime(), {"--clock-hz", "100000000", "--clock-drift", "1000",
                                                 "--clock-offset", "5000000000000000"});
    const Json ticks = Json::parse(run_hsa(simulator, "ticks"));
    const Json truth = simulator.truth("kernel").at(0);
    CHECK(std::abs(duration_ns(ticks) - duration_ns(truth) * 1001 / 10'000) <= 1);
    const int64_t epoch = 5'000'000'000'000'000 + (int64_t{1} << 40);
    const int64_t since_boot = number(truth, "begin_ns") / 10 + number(truth, "begin_ns") / 10'000;
    CHECK(std::abs(number(ticks, "begin_ns") - epoch - since_boot) <= 2);
}

TEST_CASE("timestamps have the bad habits that were asked for") {
    const auto lengths_in_ticks = [](const Arguments& flags) {
        std::vector<int64_t> lengths;
        for (const Json& ticks :
             parse_lines(run_hsa(Simulator(system_runtime(), flags), "late-timing")))
            lengths.push_back(duration_ns(ticks));
        return lengths;
    };
    using Lengths = std::vector<int64_t>;
    CHECK(lengths_in_ticks({}) == Lengths{500, 500, 500, 500});
    CHECK(lengths_in_ticks({"--timestamps", "zero@3,inverted@2"}) == Lengths{500, -500, 0, -500});
    CHECK(lengths_in_ticks({"--timestamps", "overlapping"}) == Lengths{500, 550, 550, 550});
    CHECK(lengths_in_ticks({"--profiling-bit", "latched"}) == Lengths{0, 0, 0, 0});
}

TEST_CASE("skew and jitter move the times that the runtime reports") {
    const Simulator simulator(system_runtime(),
                              {"--clock-skew", "-5000000", "--clock-jitter", "100000"});
    const std::vector<Json> reported = parse_lines(run_hsa(simulator, "kernels"));
    const std::vector<Json> truth = simulator.truth("kernel");
    std::set<int64_t> errors_us;
    for (size_t i = 0; i < truth.size(); ++i)
        errors_us.insert((number(reported.at(i), "end_ns") - number(truth[i], "end_ns")) / 1000);
    CHECK(errors_us.size() > 1);
    CHECK(*errors_us.begin() >= -5200);  // the runtime extrapolates a little
    CHECK(*errors_us.rbegin() <= -4800);
}

TEST_CASE("kernels overlap unless the barrier bit forbids it") {
    const Simulator simulator(each_runtime());
    run_hsa(simulator, "overlap");
    const std::vector<Json> kernels = simulator.truth("kernel");
    REQUIRE(kernels.size() == 3);
    CHECK(number(kernels[1], "begin_ns") < number(kernels[0], "end_ns"));
    CHECK(number(kernels[2], "begin_ns") >= number(kernels[0], "end_ns"));
}

TEST_CASE("a kernel that lacks scratch waits for the runtime to provide it") {
    const Simulator simulator(each_runtime());
    run_hsa(simulator, "scratch");
    std::vector<int64_t> requests;
    for (const Json& request : simulator.truth("scratch"))
        requests.push_back(number(request, "item_bytes"));
    CHECK(requests == std::vector<int64_t>{256, 8192, 8192});
    CHECK(simulator.truth("kernel").size() == 4);
}

TEST_CASE("copies move their bytes at the rates of the topology") {
    const Simulator simulator(each_runtime());
    for (const bool use_sdma : {true, false}) {
        const std::vector<Json> reported = parse_lines(
            run_hsa(simulator, "copies", "gfx90a", {{"HSA_ENABLE_SDMA", use_sdma ? "1" : "0"}}));
        const std::vector<Json> truth = simulator.truth("copy");
        REQUIRE(reported.size() == 4);
        CHECK(rate_of(reported[0], truth) == about(32'000));
        CHECK(rate_of(reported[1], truth) == about(1'638'400));
        CHECK(rate_of(reported[2], truth) == about(use_sdma ? 50'000 : 100'000));
        CHECK(rate_of(reported[3], truth) == about(32'000));
    }
}

TEST_CASE("a copy of more than 4 GiB is one record") {
    const Simulator simulator(system_runtime());
    const Json reported = Json::parse(run_hsa(simulator, "huge-copy"));
    CHECK(simulator.truth("copy").at(0)["bytes"] == (int64_t{1} << 32) + 4096);
    CHECK(rate_of(reported, simulator.truth("copy")) == about(32'000));
}

TEST_CASE("HIP programs get their results from stand-ins") {
    const Runtime runtime = each_runtime();
    if (!present(runtime.hip_program("gpusim-hip"))) return;
    const Result result = Simulator(runtime).run({runtime.hip_program("gpusim-hip")});
    CHECK(result.err == "");
    CHECK(result.out == "2 devices\n");
}

TEST_CASE("a library's constructor may wait for a kernel while it is being opened") {
    const Runtime runtime = each_runtime();
    const fs::path library = runtime.hip_program("gpusim-hip-library");
    if (!present(library)) return;
    const Result result =
        Simulator(runtime).run({built("faults-opener"), library}, {{"GPUSIM_FILL_EARLY", "1"}});
    CHECK_MESSAGE(result.status == 0, result.err);
}

TEST_CASE("OpenMP offload programs run") {
    const Result result =
        Simulator(each_runtime())
            .run({built("gpusim-offload")}, {{"OMP_TARGET_OFFLOAD", "mandatory"}});
    CHECK(result.err == "");
    CHECK(result.out == "2 devices, 1 regions, last 4095\n");
}

TEST_CASE("the runtimes start on the topologies of real machines") {
    const Runtime runtime = each_runtime();
    struct Capture {
        const char* name;
        std::string gpus;
        int first_runtime;
    };
    for (const Capture& capture : {Capture{"vega10-2018", repeated("gfx900\n", 2), 5},
                                   Capture{"mi210-8gpu-2hives", repeated("gfx90a\n", 8), 5},
                                   Capture{"w6600m-laptop", "gfx1032\n", 5},
                                   Capture{"mi308x-32partitions", repeated("gfx942\n", 32), 6},
                                   Capture{"radeon860m-apu", "gfx1152\n", 6}}) {
        if (runtime.major < capture.first_runtime || !has_capture(capture.name)) continue;
        INFO(std::string(capture.name));
        const Scratch scratch;
        const Simulator simulator(runtime,
                                  {"--topology", completed_capture(scratch, capture.name)});
        CHECK(run_hsa(simulator, "agents") == capture.gpus);
    }
}

TEST_CASE("a hidden or denied GPU is left out") {
    const Runtime runtime = each_runtime();
    for (const char* flag : {"--hide", "--deny"}) {
        const Simulator simulator(runtime, {flag, "1"});
        CHECK(run_hsa(simulator, "agents") == "gfx90a\n");
        CHECK(simulator.truth("barrier").at(0)["node"] == 2);
    }
    const Result denied =
        gpusim({"--deny", "1", "cat", "/sys/class/kfd/kfd/topology/nodes/1/name"});
    CHECK_CONTAINS(denied.err, "Operation not permitted");
}

TEST_CASE("memory runs out, and ioctls fail on request") {
    const Runtime runtime = each_runtime();
    CHECK(run_hsa(Simulator(runtime), "refusals") == "0 1008 0\n");  // out of resources
    const Simulator failing(runtime, {"--fail", "CREATE_QUEUE=ENOMEM@2"});
    CHECK(run_hsa(failing, "refusals") == "0 1008 1008\n");
    CHECK(failing.truth("queue").size() == 1);
    CHECK(failing.truth("failure").at(0)["name"] == "CREATE_QUEUE");
    const Result closed =
        Simulator(runtime, {"--fail", "OPEN=EACCES"}).run({built("gpusim-hsa"), "agents"});
    CHECK_CONTAINS(closed.err, "failed: hsa_init()");
}

TEST_CASE("the launcher ends as the program does, and refuses bad flags first") {
    CHECK(gpusim({"--", "sh", "-c", "exit 7"}).status == 7);
    CHECK(gpusim({"--", "no-such-program"}).status == 127);
    const std::pair<Arguments, const char*> mistakes[] = {
        {{"--topology", "/nowhere"}, "/nowhere is not a topology"},
        {{"--truth", "/nowhere/truth"}, "cannot write /nowhere/truth"},
        {{"--clock-hz", "fast"}, "--clock-hz: \"fast\" is not a number"},
        {{"--clock-drift", "nan"}, "--clock-drift: \"nan\" is not a number"},
        {{"--fail", "CREATE=ENOMEM"}, "\"CREATE\" is not one of OPEN"},
        {{"--fail", "SVM=12"}, "\"12\" is not the name of an error"},
        {{"--timestamps", "late"}, "\"late\" is not zero, inverted or overlapping"},
        {{"--counters", "off"}, "\"off\" is not live or frozen"},
        {{"--hide", "0"}, "node 0 is not a GPU"},
        {{"--fast"}, "usage: keel-gpusim"}};
    for (auto [arguments, message] : mistakes) {
        arguments.insert(arguments.end(), {"--", "echo", "started"});
        const Result result = gpusim(arguments);
        CHECK(result.status == 2);
        CHECK(result.out == "");
        CHECK_CONTAINS(result.err, message);
    }
}

TEST_CASE("a library that was built for an older glibc finds the topology") {
    const std::string script = R"(
import ctypes
status = ctypes.create_string_buffer(256)
print(ctypes.CDLL(None)["__xstat"](1, b"/sys/class/kfd/kfd/topology/nodes/2", status)))";
    CHECK(Simulator(system_runtime()).run({"python3", "-c", script}).out == "0\n");
}
