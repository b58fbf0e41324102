#include <set>

#include "../findings/two_streams.hpp"
#include "common.hpp"

using namespace testing;

namespace {

Arguments training(const std::string& way) {
    return {"python3", source_dir() / "tests/programs/cuda-tracer/train.py", way, "--warm-up=2",
            "--steps=8"};
}

Json only(const std::vector<Json>& events) {
    REQUIRE(events.size() == 1);
    return events[0];
}

/// The trace has as many operations as CUPTI counts in a run without Keel, each under its call.
void check_against_cupti(const Trace& trace, const Arguments& program) {
    REQUIRE_MESSAGE(trace.result().status == 0, trace.result().err);
    const Result counted = run(program, {{"CUDA_INJECTION64_PATH", built("libcupti-count.so")}});
    CHECK_CONTAINS(counted.out,
                   "kernels=" + std::to_string(trace.events("cuda.kernel").size()) +
                       " copies=" + std::to_string(trace.events("cuda.copy").size()) +
                       " memsets=" + std::to_string(trace.events("cuda.memset").size()) + "\n");
    size_t unlinked = 0;
    for (const auto& [kind, word] :
         {std::pair{"cuda.kernel", "Launch"}, {"cuda.copy", "Memcpy"}, {"cuda.memset", "Memset"}})
        for (const Json& work : trace.events(kind)) {
            const Json call = trace.parent_of(work);
            unlinked += call.is_null() || call["tid"] != work["tid"] ||
                        !contains(call["name"], work["args"]["graph"].is_null() ? word : "Graph");
        }
    CHECK(unlinked == 0);
    CHECK(trace.report()["complete"] == true);
}

void check_training(const std::string& way) {
    if (!has_torch()) return;
    if (way == "compiled") run(training(way));  // only the first run tries out kernels
    const Trace trace({.program = training(way)});
    check_against_cupti(trace, training(way));
    CHECK(trace.events("marker.range", "step").size() >= 10);
}

}  // namespace

TEST_CASE("NVTX's ranges and marks are markers, and return what they do with no tool") {
    if (!present(built("cuda-nvtx"))) return;
    const Trace trace({.program = {built("cuda-nvtx")}, .via = either_way()});
    CHECK(trace.result().out == run({built("cuda-nvtx")}).out);
    const Json outer = only(trace.events("marker.range", "outer"));
    const Json wide = only(trace.events("marker.range", "wide é€🚀"));
    CHECK(wide["parent"] == outer["id"]);
    CHECK(only(trace.events("marker.mark", "moment"))["parent"] == wide["id"]);
    CHECK(only(trace.events("marker.range", "solver:registered"))["parent"] == outer["id"]);
    CHECK(only(trace.events("marker.range", "overlapping"))["end_ns"] > outer["end_ns"]);
    CHECK(trace.events("marker.mark", std::string(2048, 'x')).size() == 1);
    CHECK(trace.events("marker.mark").size() == 3);
}

TEST_CASE("NVTX can be switched off, or left to another tool") {
    if (!present(built("cuda-nvtx"))) return;
    const Trace off({.program = {built("cuda-nvtx")}, .config = option("nvtx = false")});
    CHECK(off.result().status == 0);
    CHECK(off.report()["events"] == 0);

    const Scratch scratch;
    const Result taken = keel({"run", "-o", scratch / "trace", "--", built("cuda-nvtx")},
                              {{"NVTX_INJECTION64_PATH", scratch / "other.so"}});
    CHECK(taken.status == 0);
    CHECK_CONTAINS(taken.err, "NVTX_INJECTION64_PATH names another tool");
}

TEST_CASE("a program whose CUPTI cannot be loaded runs, and is told why it was not traced") {
    if (!present(built("cuda-nvtx"))) return;
    const Trace trace({.program = {built("cuda-nvtx"), "inject"},
                       .config = option("library = \"absent.so\""),
                       .via = either_way()});
    CHECK(trace.result().status == 0);
    CHECK(trace.result().out == "started 1\n");
    CHECK_CONTAINS(trace.result().err, "absent.so");
    CHECK_CONTAINS(trace.report_text(), "CUDA was not traced");
}

TEST_CASE("keel doctor checks the driver, and CUPTI only where there is a GPU") {
    if (!present(built("libcuda-driver.so")) || !present(built("libcupti-count.so"))) return;
    const Scratch scratch;
    const auto doctor = [&](Environment env, const std::string& config = {}) {
        write_file(scratch / "keel.toml", option(config));
        const char* inherited = getenv("LD_LIBRARY_PATH");  // keel itself may need it
        env["LD_LIBRARY_PATH"] = scratch.path().string() + ":" + (inherited ? inherited : "");
        const std::string out = keel({"doctor", "-c", scratch / "keel.toml"}, env).out;
        const size_t begin = out.find("cuda-tracer:");
        return out.substr(begin, out.find("hip-tracer:") - begin);
    };
    write_file(scratch / "libcuda.so.1", "");  // hides any real one
    CHECK(std::ranges::count(doctor({}), '\n') == 2);
    CHECK_CONTAINS(doctor({}), "no libcuda.so.1");

    fs::remove(scratch / "libcuda.so.1");
    fs::create_symlink(built("libcuda-driver.so"), scratch / "libcuda.so.1");
    CHECK_CONTAINS(doctor({}), "finds no GPU");
    CHECK_FALSE(contains(doctor({}), "CUPTI"));

    const Environment recent{{"TEST_CUDA_VERSION", "13010"}};
    for (const char* part : {"cuda-tracer: works\n", "CUDA 13.1 (", "/libcupti.so.1"})
        CHECK_CONTAINS(doctor(recent), part);
    for (const char* part : {"works, with limits", "absent.so"})
        CHECK_CONTAINS(doctor(recent, "library = \"absent.so\""), part);
    for (const char* part : {"cannot work", "newer than the driver"})
        CHECK_CONTAINS(doctor({{"TEST_CUDA_VERSION", "11080"}}), part);
}

TEST_CASE("GPU: keel doctor finds the driver and CUPTI") {
    if (has_gpu()) CHECK_CONTAINS(keel({"doctor"}).out, "cuda-tracer: works\n");
}

TEST_CASE("a child that inherits the variables without Keel runs untraced") {
    if (!present(built("cuda-nvtx"))) return;
    const Trace trace({.program = {"env", "-u", "LD_PRELOAD", built("cuda-nvtx"), "inject"}});
    CHECK(trace.result().status == 0);
    CHECK(trace.result().out == "started 1\n");
}

TEST_CASE("the report of a training on an H100 opens with its launches, range and kernels") {
    const fs::path trace = source_dir() / "tests/traces/h100-train";
    const Scratch scratch;
    fs::copy(trace, scratch / "trace");
    const Json report = json_report(scratch / "trace");
    CHECK(report["complete"] == true);
    // CUPTI alone counts 90,565 kernels in 220 steps and 4,255 in 10, so a step has 411.
    CHECK(report["gpu_time"][0]["kernels"] == 30 * 411);
    const Json finding = report["findings"].at(0);
    CHECK(finding["kind"] == "launch_bound");
    CHECK_CONTAINS(finding["where"], "ranges step; kernels ");
    CHECK_CONTAINS(finding["where"], "direct_copy_kernel_cuda");
    // The backward pass has a thread of its own, with no range.
    for (const Json& row : report["short_kernels"]) CHECK(row["range"] == "step");
    CHECK(report["ranges"].at(0)["kernels"] == 30 * 411);
    CHECK(report["gpus"].at(0)["name"] == "NVIDIA H100 80GB HBM3");
    CHECK(report["repeated_copies"].empty());
}

TEST_CASE("GPU: work has its sizes, stream, call and range, on the host's clock") {
    if (!has_gpu()) return;
    const Trace trace({.program = scenario("basics"), .via = either_way()});
    check_against_cupti(trace, scenario("basics"));
    const Json bump = trace.events("cuda.kernel", "bump(int*)").at(0);
    const Json spin = only(trace.events("cuda.kernel", "spin(unsigned long long)"));
    CHECK(bump["args"]["grid_x"] == 2 * 5);
    CHECK(bump["args"]["grid_y"] == 3 * 6);
    CHECK(bump["args"]["grid_z"] == 4 * 7);
    CHECK(bump["args"]["workgroup_y"] == 6);
    CHECK(bump["args"]["shared_bytes"] == 128);
    CHECK(bump["track"]["agent"] == "CUDA 0");
    CHECK(bump["track"]["stream"] != spin["track"]["stream"]);
    CHECK(trace.parent_of(trace.parent_of(bump))["name"] == "work");
    CHECK(trace.events("cuda.kernel", "bump(int*)").at(1)["tid"] != bump["tid"]);

    constexpr int64_t skew_ns = 100'000;
    const Json wait = trace.events("cuda.api", "cudaDeviceSynchronize").at(0);
    CHECK(duration_ns(spin) >= 20'000'000 - skew_ns);
    CHECK(spin["begin_ns"].get<int64_t>() + skew_ns > trace.parent_of(spin)["begin_ns"]);
    CHECK(spin["end_ns"].get<int64_t>() - skew_ns < wait["end_ns"]);

    const Json copy = only(trace.events("cuda.copy", "host_to_device"))["args"];
    CHECK(copy["bytes"] == 4096);
    CHECK(copy["src_memory"] == "pageable");
    CHECK(trace.result().out == "host=" + copy["src"].get<std::string>() +
                                    " device=" + copy["dst"].get<std::string>() + "\n");
    CHECK(only(trace.events("cuda.memset"))["args"]["bytes"] == 1024);
    CHECK(trace.events("cuda.api", "cudaMalloc").back()["args"]["result"] == 2);
    CHECK(trace.events("cuda.api", "cudaGetDevice").empty());
    CHECK(trace.events("cuda.api", "cuLaunchKernel").empty());
}

TEST_CASE("GPU: the options choose the calls, and work without its call keeps its range") {
    if (!has_gpu()) return;
    const Trace trace({.program = scenario("basics"),
                       .config = option("api = [\"*\", \"cudaLunch\"]\nexclude = [\"*Launch*\"]")});
    CHECK(trace.events("cuda.api", "cudaGetDevice").size() == 1);
    CHECK(trace.parent_of(trace.events("cuda.kernel").at(0))["name"] == "work");
    CHECK_CONTAINS(trace.report_text(), "no CUDA function matches \"cudaLunch\"");
}

TEST_CASE("GPU: the critical path crosses two streams at their event") {
    if (has_gpu()) check_two_streams(Trace({{built("stalls-cuda"), "two_streams"}}));
}

TEST_CASE("GPU: each kernel of a graph is under the launch that replayed it") {
    if (!has_gpu()) return;
    const Trace trace({.program = scenario("graph")});
    check_against_cupti(trace, scenario("graph"));
    std::multiset<uint64_t> parents;
    for (const Json& kernel : trace.events("cuda.kernel"))
        parents.insert(uint64_t{kernel["parent"]});
    CHECK(parents.size() == 15);
    for (const Json& launch : trace.events("cuda.api", "cudaGraphLaunch"))
        CHECK(parents.count(uint64_t{launch["id"]}) == 3);
}

TEST_CASE("GPU: a pause leaves out what was launched during it, and nothing else") {
    if (!has_gpu()) return;
    CHECK(Trace({.program = scenario("pauses")}).events("cuda.kernel").size() == 101);
}

TEST_CASE("GPU: a long pause loses neither the work queued before it nor the first after it") {
    if (!has_gpu()) return;
    const Trace trace({.program = scenario("long_pauses")});
    CHECK(trace.result().status == 0);
    CHECK(trace.events("cuda.kernel", "spin(unsigned long long)").size() == 1);
    CHECK(trace.events("cuda.kernel", "bump(int*)").size() == 3 + 1 + 2 * 3 + 100 + 3);
    CHECK(trace.events("cuda.memset").size() == 1);
    CHECK(trace.report()["lost"] == 0);
}

TEST_CASE("GPU: recording can be limited to some kernels, or to a range") {
    if (!has_gpu()) return;
    const Trace by_name({scenario("basics"), "[plugins.recording]\nkernels = [\"spin*\"]\n"});
    CHECK(only(by_name.events("cuda.kernel"))["name"] == "spin(unsigned long long)");
    const Trace by_range({scenario("basics"), "[plugins.recording]\nranges = [\"work\"]\n"});
    CHECK(by_range.events("cuda.kernel").size() == 2);
}

TEST_CASE("GPU: a fork and a reset neither lose kernels nor repeat them") {
    if (!has_gpu()) return;
    const Trace trace({.program = scenario("fork_and_reset")});
    CHECK(trace.result().status == 0);
    CHECK(trace.events("cuda.kernel").size() == 30);
}

TEST_CASE("GPU: a kernel that is running at exit is recorded or counted as lost") {
    if (!has_gpu()) return;
    const Trace trace({.program = scenario("unfinished")});
    CHECK(trace.events("cuda.kernel").size() + trace.report()["lost"].get<size_t>() == 1);
}

TEST_CASE("GPU: a killed program's trace lacks at most two seconds of kernels") {
    if (!has_gpu()) return;
    for (const char* kernel_us : {"100", "50000"}) {
        const Trace trace({.program = {built("cuda-scenarios"), "killed", kernel_us}});
        CHECK(trace.result().status == 137);
        const std::vector<Json> kernels = trace.events("cuda.kernel");
        REQUIRE(!kernels.empty());
        CHECK(std::stod(trace.result().out) - kernels.back()["end_ns"].get<double>() < 2e9);
    }
}

TEST_CASE("GPU: a program that took CUPTI first keeps it, and is told so") {
    if (!has_gpu()) return;
    const Trace trace(
        {.program = {built("cuda-scenarios"), "subscribe_first", built("libcupti-count.so")}});
    CHECK(trace.result().status == 0);
    CHECK(trace.result().out == "subscribed 0\n");
    CHECK_CONTAINS(trace.report_text(), "CUDA was not traced: another tool");
}

TEST_CASE("GPU: PyTorch has CUPTI's counts") { check_training("eager"); }
TEST_CASE("GPU: PyTorch has CUPTI's counts with forked workers") { check_training("loader"); }
TEST_CASE("GPU: PyTorch has CUPTI's counts when compiled") { check_training("compiled"); }
TEST_CASE("GPU: PyTorch has CUPTI's counts as a graph") { check_training("graphs"); }

TEST_CASE("GPU: PyTorch with torch.profiler runs, is told that CUPTI is taken, and is traced") {
    if (!has_torch()) return;
    const Trace trace({.program = training("profiled")});
    CHECK(trace.result().status == 0);
    CHECK_CONTAINS(trace.result().err, "MULTIPLE_SUBSCRIBERS");
    check_against_cupti(trace, training("eager"));
}
