#include <testing/gpu.hpp>

using namespace testing;

TEST_CASE("a loop's label names the HIP kernels that it launches") {
    if (!present(built("kokkos-user"))) return;
    const Runtime runtime = system_runtime();
    const Simulator simulator(runtime);
    const Scratch libraries;
    fs::copy(runtime.hip_program("hip-user-library"), libraries / "user.so");
    fs::copy(built("roctx/libroctx64.so.4"), libraries / "libroctx64.so.4");
    const Trace trace = simulator.trace(
        {.program = {built("kokkos-user"), "kernels", libraries / "user.so", code_object()}});
    REQUIRE_MESSAGE(trace.result().status == 0, trace.result().err);
    const Json report = trace.report();
    std::map<std::string, size_t> counts;
    for (const Json& row : report["kernels"]) counts[row["name"]] = row["count"];
    size_t announced = 0;
    for (const Json& line : parse_lines(trace.result().out)) announced += line.contains("grid");
    // Two are launched by a thread that is in no loop.
    CHECK(counts == std::map<std::string, size_t>{{"advect", announced - 2}, {"nothing()", 2}});
    CHECK(trace.events("hsa.dispatch", "advect").at(0)["args"]["kernel"] == "nothing()");
}
