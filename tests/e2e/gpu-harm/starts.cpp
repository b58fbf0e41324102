// A GPU runtime that fails to start, half starts or starts again leaves the program as it is alone,
// and the report gives the true cause.
#include <testing/gpu.hpp>

using namespace testing;

namespace {

constexpr const char* hsa_library = "libhsa-runtime64.so.1";
constexpr const char* no_hook = "without Keel's hook";

std::string hip_library(const Runtime& runtime) {
    return "libamdhip64.so." + std::to_string(runtime.major);
}

Arguments from_c(Arguments steps) {
    steps.insert(steps.begin(), built("harm-starts"));
    return steps;
}

Arguments from_python(Arguments steps) {
    steps.insert(steps.begin(),
                 {"/usr/bin/python3", source_dir() / "tests/programs/gpu-harm/starts.py"});
    return steps;
}

/// Runs the program alone and under Keel, and returns the report. Freed memory is overwritten, so
/// that any use of it shows.
std::string report_of(Recording recording) {
    recording.env["MALLOC_PERTURB_"] = "165";
    Arguments alone = recording.wrapper;
    alone.insert(alone.end(), recording.program.begin(), recording.program.end());
    const Result untraced = run(alone, recording.env);
    const Trace trace(recording);
    INFO(recording.program.front(), " ... ", recording.program.back(), "\n", trace.result().err);
    CHECK(trace.result().status == untraced.status);
    CHECK(trace.result().out == untraced.out);
    return trace.report_text();
}

void check_cause(const Recording& recording, const std::string& cause) {
    const std::string report = report_of(recording);
    CHECK_CONTAINS(report, cause);
    CHECK_MESSAGE(!contains(report, no_hook), report);
}

/// Starts the runtime through HSA, HIP and OpenMP, with and without the launcher.
void check_starters(const Runtime& runtime, Recording recording, const std::string& cause) {
    std::vector<Arguments> programs{from_c({hsa_library, "hsa_init", "hsa_init", "hsa_shut_down"}),
                                    from_python({hsa_library, "hsa_init", "hsa_init"}),
                                    {built("harm-offload")}};
    if (present(runtime.hip_program("harm-hip")))
        programs.insert(programs.end(), {from_c({hip_library(runtime), "hipInit", "hipInit"}),
                                         from_python({hip_library(runtime), "hipInit"}),
                                         {runtime.hip_program("harm-hip"), "start"}});
    for (const Via via : {Via::keel_run, Via::preload})
        for (const Arguments& program : programs) {
            recording.via = via;
            recording.program = program;
            check_cause(recording, cause);
        }
}

}  // namespace

TEST_CASE("on a machine with no driver a program ends as it does alone, and the cause is named") {
    if (fs::exists("/dev/kfd")) return skip("this machine has the driver");
    const Runtime runtime = each_runtime();
    Recording recording{.env = {{"LD_LIBRARY_PATH", runtime.library_path}}};
    check_starters(runtime, recording, "/dev/kfd cannot be opened (No such file or directory)");
    if (!present(runtime.hip_program("harm-hip"))) return;
    recording.program = {runtime.hip_program("harm-hip"), "start", "_exit"};
    check_cause(recording, "/dev/kfd cannot be opened");
}

TEST_CASE("a start that fails halfway is not taken for one that passed Keel over") {
    const Runtime runtime = each_runtime();
    const Simulator simulator(runtime, {"--fail", "ACQUIRE_VM=ENOMEM"});
    check_starters(runtime, {.wrapper = simulator.wrapper()},
                   "hsa_init failed after the driver was opened");
}

TEST_CASE("a program whose GPUs are all hidden is told by what") {
    const Runtime runtime = each_runtime();
    const Simulator simulator(runtime);
    check_starters(runtime,
                   {.env = {{"ROCR_VISIBLE_DEVICES", "-1"}}, .wrapper = simulator.wrapper()},
                   R"(ROCR_VISIBLE_DEVICES="-1" selects none)");
    Recording recording{.wrapper = simulator.wrapper()};
    for (const std::string variable : {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}) {
        recording.program = from_python({hip_library(runtime), variable + "=-1", "hipInit"});
        check_cause(recording, "HIP found no GPU: " + variable);
    }
}

TEST_CASE("a driver that has no GPU, or refuses the program, is named") {
    const Runtime runtime = each_runtime();
    const Scratch machine;
    fs::copy(build_dir() / "share/keel/gpusim/gfx90a", machine.path(), fs::copy_options::recursive);
    for (const char* part : {"nodes/1", "nodes/2", "nodes/0/io_links/0", "nodes/0/io_links/1"})
        fs::remove_all(machine / part);
    std::string cpu = read_file(machine / "nodes/0/properties");
    cpu.replace(cpu.find("io_links_count 2"), strlen("io_links_count 2"), "io_links_count 0");
    write_file(machine / "nodes/0/properties", cpu);

    const std::pair<Arguments, const char*> cases[] = {
        {{"--topology", machine.path()}, "the driver lists no GPU"},
        {{"--hide", "1,2"}, "/dev/dri/renderD128 cannot be opened (No such file"},
        {{"--deny", "1,2"}, "no GPU that this process may use"},
        {{"--fail", "OPEN=EACCES"}, "/dev/kfd cannot be opened (Permission denied)"}};
    for (const auto& [flags, cause] : cases) {
        const Simulator simulator(runtime, flags);
        for (const Arguments& program :
             {from_c({hsa_library, "hsa_init"}), from_c({hip_library(runtime), "hipInit"})})
            check_cause({.program = program, .wrapper = simulator.wrapper()}, cause);
    }
}

TEST_CASE("a runtime that starts at the second attempt, or again after a shutdown, is traced") {
    const Simulator simulator(each_runtime());
    // The first start may open no file.
    const Arguments steps{hsa_library, "hsa_shut_down", "0",        "hsa_init", "1024",
                          "hsa_init",  "hsa_shut_down", "hsa_init", "hsa_init", "hsa_shut_down"};
    CHECK_CONTAINS(simulator.run(from_c(steps)).out, "hsa_init gave 4104\nhsa_init gave 0\n");
    for (const auto& [program, via] :
         {std::pair{from_c(steps), Via::preload}, std::pair{from_python(steps), Via::keel_run}}) {
        const std::string report =
            report_of({.program = program, .via = via, .wrapper = simulator.wrapper()});
        CHECK_CONTAINS(report, "hsa_shut_down");
        for (const char* complaint : {no_hook, "did not start", "found no GPU"})
            CHECK_MESSAGE(!contains(report, complaint), report);
    }
}

TEST_CASE("a runtime that ran without the hook is reported even after its shutdown") {
    const Trace trace =
        Simulator(system_runtime())
            .trace(
                {.program = from_c({hsa_library, "-HSA_TOOLS_LIB", "hsa_init", "hsa_shut_down"})});
    CHECK(trace.result().status == 7);
    CHECK_CONTAINS(trace.report_text(), no_hook);
}

TEST_CASE("a probe for HIP finds what it finds without Keel") {
    const Runtime runtime = each_runtime();
    const Simulator simulator(runtime);
    const Arguments program{built("harm-probe"), hip_library(runtime)};
    const std::string untraced = simulator.run(program).out;
    CHECK_CONTAINS(untraced, "weak: no HIP, 0 GPUs, no error\ndefault: no HIP, 0 GPUs, an error");
    CHECK_CONTAINS(untraced, "opened: HIP, 2 GPUs");
    CHECK(simulator.trace({.program = program}).result().out == untraced);
}

TEST_CASE("HIP calls from a library that was linked without HIP are recorded") {
    const Runtime runtime = each_runtime();
    const Simulator simulator(runtime);
    const Trace trace = simulator.trace(
        {.program = {"/usr/bin/python3", "-c",
                     "import sys; from ctypes import *; CDLL(sys.argv[1], RTLD_GLOBAL); "
                     "print(CDLL(sys.argv[2]).count_gpus())",
                     hip_library(runtime), built("libharm-underlinked.so")}});
    CHECK(trace.result().out == "2\n");
    CHECK(trace.events("hip.api", "hipGetDeviceCount").size() == 1);
}
