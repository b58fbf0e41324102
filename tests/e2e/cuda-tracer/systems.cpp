// Other versions of CUDA, starts that fail, and programs that never reach their exit.
#include "common.hpp"

using namespace testing;

namespace {

fs::path cupti_12() { return conda_prefix("cupti12") / "lib/libcupti.so.12"; }

/// What keel doctor says of CUPTI, under a driver for this version of CUDA. The loader's path has
/// the CUPTI of CUDA 12.1, and CUDA_HOME or the system that of the build.
std::string doctor_with_driver(const std::string& version, const std::string& config = {}) {
    const Scratch scratch;
    fs::create_symlink(built("libcuda-driver.so"), scratch / "libcuda.so.1");
    fs::create_symlink(cupti_12(), scratch / "libcupti.so.12");
    write_file(scratch / "keel.toml", option(config));
    const char* inherited = getenv("LD_LIBRARY_PATH");  // keel itself may need it
    const std::string out =
        keel({"doctor", "-c", scratch / "keel.toml"},
             {{"TEST_CUDA_VERSION", version},
              {"LD_LIBRARY_PATH", scratch.path().string() + ":" + (inherited ? inherited : "")}})
            .out;
    const size_t begin = out.find("cuda-tracer:");
    return out.substr(begin, out.find("hip-tracer:") - begin);
}

Arguments python_start() {
    return {"python3", source_dir() / "tests/programs/cuda-tracer/start.py"};
}

}  // namespace

TEST_CASE("the CUPTI of CUDA 12.1 is taken, and that of 11.8 is not") {
    if (!present(built("libcuda-driver.so")) || !present(cupti_12())) return;
    const auto with = [](const fs::path& library) {
        return doctor_with_driver("12010", "library = \"" + library.string() + "\"");
    };
    CHECK_CONTAINS(with(cupti_12()), "cuda-tracer: works\n");
    CHECK_CONTAINS(with(built("libcupti-old.so")), "that of CUDA 11.8");
}

TEST_CASE("a driver for CUDA 12 gets CUPTI 12, wherever 13 is") {
    if (!present(built("libcuda-driver.so")) || !present(cupti_12())) return;
    CHECK_CONTAINS(doctor_with_driver("12040"), "for CUDA 12 (");
}

TEST_CASE("a CUDA program on a host with no driver keeps its status, and the summary says why") {
    if (!present(built("cuda-scenarios"))) return;
    if (fs::exists("/dev/nvidiactl")) return skip("this host has an NVIDIA driver");
    const Trace linked({.program = scenario("basics")});
    CHECK(linked.result().status == 77);
    CHECK_CONTAINS(linked.result().err, "no NVIDIA driver");

    const Arguments python{"python3", "-c",
                           "import ctypes, sys\n"
                           "count = ctypes.byref(ctypes.c_int())\n"
                           "runtime = ctypes.CDLL(sys.argv[1])\n"
                           "print(runtime.cudaGetDeviceCount(count))\n"
                           "sys.exit(runtime.cudaGetDeviceCount(count))",
                           CUDA_RUNTIME};
    const Trace loaded({.program = python, .via = either_way()});
    const Result alone = run(python);
    CHECK(alone.status == 35);  // cudaErrorInsufficientDriver
    CHECK(loaded.result().status == alone.status);
    CHECK(loaded.result().out == alone.out);
    CHECK_CONTAINS(loaded.report_text(), "no NVIDIA driver");
}

TEST_CASE("a process with CUDA events that did not exit is a gap, though no span was open") {
    const Environment env{{"RANK", "0"}};
    const Json report = Trace({.program = {built("mpi-kernels"), "_exit"}, .env = env}).report();
    CHECK(report["complete"] == false);
    CHECK_CONTAINS(report["gaps"].dump(), "kernels and copies may be missing");
    CHECK(Trace({.program = {built("mpi-kernels")}, .env = env}).report()["complete"] == true);
}

TEST_CASE("an NVTX call takes at most 2 KiB of the caller's stack") {
    if (!present(built("cuda-nvtx-stack"))) return;
    const Trace trace({.program = {built("cuda-nvtx-stack")}});
    CHECK(std::stoi(trace.result().out) <= 2048);
    CHECK(trace.events("marker.range", "solver:short").size() == 1);
    CHECK(trace.events("marker.mark").size() == 2);
}

TEST_CASE("GPU: with no device visible the program keeps its status, and the report says why") {
    if (!has_gpu()) return;
    const Environment hidden{{"CUDA_VISIBLE_DEVICES", ""}};
    for (const Arguments& program : {scenario("basics"), python_start()}) {
        const Result alone = run(program, hidden);
        const Trace trace({.program = program, .env = hidden});
        CHECK(trace.result().status == alone.status);
        CHECK(trace.result().out == alone.out);
        // Python's second cuInit has the driver forget the cause.
        CHECK_CONTAINS(trace.report_text(), program[0] == "python3" ? "did not start" : "no GPU");
        CHECK_CONTAINS(trace.report_text(), "CUDA_VISIBLE_DEVICES");
    }
}

TEST_CASE("GPU: a driver that is started twice and never used is no fault") {
    if (!has_gpu()) return;
    const Trace trace({.program = python_start()});
    CHECK(trace.result().status == 3);
    CHECK(trace.result().out == run(python_start()).out);
    CHECK(trace.report()["complete"] == true);
    CHECK_FALSE(contains(trace.report_text(), "did not start"));
}

TEST_CASE("GPU: after _exit the report says that kernels may be missing") {
    if (!has_gpu()) return;
    const Trace trace({.program = scenario("_exit"), .via = either_way()});
    CHECK(trace.result().status == 0);
    CHECK(trace.report()["complete"] == false);
    CHECK_CONTAINS(trace.report()["gaps"].dump(), "kernels and copies may be missing");
}

TEST_CASE("GPU: a kernel that hangs holds back few of those before it") {
    if (!has_gpu()) return;
    const Trace trace(
        {.program = scenario("hang"), .config = "plugins.cuda-tracer.activity_buffer = '16KiB'"});
    CHECK(trace.events("cuda.kernel").size() >= 2900);
    CHECK(Trace({.program = scenario("hang")}).events("cuda.kernel").size() >= 3000 - 1300);
    CHECK_CONTAINS(trace.report()["gaps"].dump(), "kernels and copies may be missing");
}

TEST_CASE("GPU: a batch's copies are counted, and a device has its UUID") {
    if (!has_gpu()) return;
    const Trace trace({.program = scenario("batch")});
    if (trace.result().out.empty()) return skip("this CUDA cannot copy in batches");
    uint64_t copies = 0;
    for (const Json& copy : trace.events("cuda.copy")) copies += uint64_t{copy["args"]["copies"]};
    CHECK(copies == 8);
    const std::string uuid = trace.events("cuda.device").at(0)["args"]["uuid"];
    CHECK(uuid.size() == 40);
    CHECK(run(scenario("graph"), {{"CUDA_VISIBLE_DEVICES", uuid}}).status == 0);
}

TEST_CASE("GPU: the CUPTI of CUDA 12.1 gives the same kernels") {
    if (!has_gpu() || !present(cupti_12())) return;
    const Trace trace(
        {.program = {"python3", source_dir() / "tests/programs/cuda-tracer/driver_work.py"},
         .config = option("library = \"" + cupti_12().string() + "\"")});
    REQUIRE_MESSAGE(trace.result().status == 0, trace.result().err);
    CHECK(trace.events("cuda.cupti").at(0)["args"]["version"] == 18);
    const std::vector<Json> kernels = trace.events("cuda.kernel", "idle");
    REQUIRE_MESSAGE(kernels.size() == 100, trace.report_text());
    CHECK(kernels[0]["args"]["grid_y"] == 3 * 6);
    CHECK(trace.parent_of(kernels[0])["name"] == "cuLaunchKernel");
    CHECK(trace.events("cuda.copy", "host_to_device").at(0)["args"]["bytes"] == 4096);
    CHECK(trace.events("cuda.memset").at(0)["args"]["bytes"] == 1024);
}
