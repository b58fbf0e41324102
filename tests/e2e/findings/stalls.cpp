// The critical path of a HIP program, and the lines at which it stalls the GPU.
#include <testing/gpu.hpp>

#include "two_streams.hpp"

using namespace testing;

namespace {

Trace stalls(const Arguments& arguments) {
    Arguments program{system_runtime().hip_program("stalls-hip")};
    program.insert(program.end(), arguments.begin(), arguments.end());
    return Simulator(system_runtime()).trace({.program = program});
}

}  // namespace

TEST_CASE("the critical path crosses two streams at their event") {
    if (present(system_runtime().hip_program("stalls-hip")))
        check_two_streams(stalls({"two_streams"}));
}

TEST_CASE("pageable copies, and allocation in a loop, are listed by their lines") {
    if (!present(system_runtime().hip_program("stalls-hip"))) return;
    for (const auto& [finding, table, function] :
         {std::tuple("pageable_copy", "pageable_copies", "upload"),
          {"frequent_allocation", "gpu_allocations", "allocate_often"}}) {
        const Json rows = stalls({finding}).report()[table];
        REQUIRE(!rows.empty());
        CHECK_CONTAINS(rows[0]["location"].dump(), function + std::string(" (stalls.hip:"));
        CHECK(rows[0]["count"] >= 100);
        CHECK(stalls({finding, "fixed"}).report()[table].empty());
    }
}
