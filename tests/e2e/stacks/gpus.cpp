// Planted causes on the simulator and on a real GPU.
#include <testing/gpu.hpp>

#include "../cuda-tracer/common.hpp"
#include "planted.hpp"

using namespace testing;

namespace {

Json hip_report(const Runtime& runtime, const std::string& name, Via via = Via::keel_run) {
    const Scratch scratch;
    const Trace trace = Simulator(runtime, {"--topology", machine_with_slow_links(scratch)})
                            .trace({.program = {runtime.hip_program("planted-hip"), name},
                                    .config = usual_sampling(),
                                    .via = via});
    REQUIRE_MESSAGE(trace.result().status == 0, trace.result().err);
    Json report = trace.report();
    // HIP compiles its own kernels at its first call, which takes longer than these programs.
    Json& findings = report["findings"];
    findings.erase(
        std::remove_if(findings.begin(), findings.end(),
                       [](const Json& finding) { return finding["kind"] == "gpu_set_up"; }),
        findings.end());
    return report;
}

std::string hip_line(const char* mark) { return line_of("planted.hip", mark); }

}  // namespace

TEST_CASE("an idle GPU is put down to the line that the host was in") {
    const Runtime runtime = each_runtime();
    if (!present(runtime.hip_program("planted-hip"))) return;
    const Json finding = check_names(hip_report(runtime, "input"), "gpu_idle", hip_line("input"));
    CHECK_CONTAINS(finding["where"], "; the longest idle period is before smooth");
}

TEST_CASE("each line has the GPU time that it launched, with samples or without") {
    const Runtime runtime = each_runtime();
    const Via via = either_way();
    if (!present(runtime.hip_program("planted-hip"))) return;
    const Json report = hip_report(runtime, "kernel", via);
    CHECK_CONTAINS(check_names(report, "kernel_line", hip_line("kernel"))["where"],
                   "the costliest kernel is solve");
    for (const auto& [mark, kernel] : {std::pair("kernel", "solve"), std::pair("minor", "smooth")})
        CHECK(total_of(report["lines"], "location", hip_line(mark), "gpu_ns") ==
              total_of(report["kernels"], "name", kernel, "total_ns"));
    CHECK(total_of(report["functions"], "function", "main", "gpu_ns") >=
          total_of(report["kernels"], "name", "solve", "total_ns"));
}

TEST_CASE("a line that waits for the GPU in a loop is named, and not the short kernels") {
    const Runtime runtime = each_runtime();
    if (!present(runtime.hip_program("planted-hip"))) return;
    const Json report = hip_report(runtime, "poll");
    REQUIRE(report["gpu_waits"].size() == 1);
    const Json& waits = report["gpu_waits"][0];
    CHECK_CONTAINS(waits["location"], hip_line("poll"));
    CHECK(waits["name"] == "hipStreamSynchronize");
    CHECK(waits["idle_ns"] ==
          total_of(report["gpu_idle"], "activity", "launching short kernels", "total_ns"));
    // On a slow host the gaps are longer, and HIP's set-up may dwarf them.
    for (const Json& finding : report["findings"]) {
        CHECK(finding["kind"] != "launch_bound");
        if (finding["kind"] == "frequent_waits") CHECK_CONTAINS(finding["where"], hip_line("poll"));
    }
}

TEST_CASE("a repeated copy is named by its line") {
    const Runtime runtime = each_runtime();
    if (!present(runtime.hip_program("planted-hip"))) return;
    check_names(hip_report(runtime, "copy"), "repeated_copy", hip_line("copy"));
}

TEST_CASE("GPU: each planted cause in PyTorch is named by its line") {
    if (!has_torch()) return;
    for (const std::string name :
         {"dataset", "workers", "item", "checkpoint", "collect", "sleep", "backward"}) {
        const Json findings = findings_of(
            sampled({"python3", planted_source("planted_torch.py"), name, "6"}).report());
        const std::string line =
            line_of("planted_torch.py", name == "workers" ? "dataset" : name) + ")";
        REQUIRE(findings.size() >= 2);
        CHECK_CONTAINS(findings[0]["where"].dump() + findings[1]["where"].dump(), line);
    }
}

TEST_CASE("GPU: each planted cause in JAX is named by its line") {
    if (!has_gpu()) return;
    if (run({"python3", "-c", "import jax"}).status != 0) return skip("JAX is not installed");
    for (const std::string name : {"dataset", "sleep", "step"}) {
        const Json findings =
            findings_of(sampled({"python3", planted_source("planted_jax.py"), name, "6"}).report());
        REQUIRE(findings.size() >= 2);
        CHECK_CONTAINS(findings[0]["where"].dump() + findings[1]["where"].dump(),
                       line_of("planted_jax.py", name) + ")");
    }
}
