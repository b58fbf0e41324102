// What the AMD plugins take of the program's stack and address space, and leave of its errno.
#include <testing/gpu.hpp>

using namespace testing;

namespace {

void check_steps(const Simulator& simulator, const Recording& recording) {
    constexpr int most_stack_bytes = 2048;
    const Result untraced = simulator.run(recording.program, recording.env);
    const Trace trace = simulator.trace(recording);
    REQUIRE_MESSAGE(untraced.status == 0, untraced.err);
    REQUIRE_MESSAGE(trace.result().status == 0, trace.result().err);
    CHECK(trace.events("hsa.dispatch").size() > 500);
    const std::vector<Json> alone = parse_lines(untraced.out);
    const std::vector<Json> traced = parse_lines(trace.result().out);
    REQUIRE(alone.size() > 10);
    REQUIRE(traced.size() == alone.size());
    for (size_t i = 0; i < alone.size(); ++i) {
        INFO(alone[i].dump(), " became ", traced[i].dump());
        CHECK(traced[i]["stack"].get<int>() <= alone[i]["stack"].get<int>() + most_stack_bytes);
        CHECK(traced[i]["errno"] == alone[i]["errno"]);
        // In these two the runtime itself looks up the functions of any tool.
        if (alone[i]["step"] == "init" || alone[i]["step"] == "shut down") continue;
        CHECK(traced[i]["dlerror"] == alone[i]["dlerror"]);
    }
}

/// Else the loader's 3 KiB for binding the runtime's own calls would hide what Keel uses.
Environment bound_now() { return {{"LD_BIND_NOW", "1"}}; }

}  // namespace

TEST_CASE("no HSA call takes 2 KiB more stack than alone, or changes errno or dlerror") {
    check_steps(Simulator(each_runtime()),
                {.program = {built("harm-hsa"), "steps", code_object()}, .env = bound_now()});
}

TEST_CASE("no HIP call takes 2 KiB more stack than alone, or changes errno or dlerror") {
    const Runtime runtime = each_runtime();
    if (!present(runtime.hip_program("harm-hip"))) return;
    check_steps(Simulator(runtime),
                {.program = {runtime.hip_program("harm-hip"), "steps"}, .env = bound_now()});
}

TEST_CASE("a GPU program takes its buffer and at most 16 MB more of address space") {
    const Simulator simulator(each_runtime());
    const Arguments program{built("harm-hsa"), "address-space", code_object()};
    const Trace trace = simulator.trace({.program = program, .config = "[buffer]\nsize = '4MiB'"});
    REQUIRE_MESSAGE(trace.result().status == 0, trace.result().err);
    const int64_t added_kib =
        std::stoll(trace.result().out) - std::stoll(simulator.run(program).out);
    CHECK(added_kib * 1024 <= (4 << 20) + 16'000'000);
}
