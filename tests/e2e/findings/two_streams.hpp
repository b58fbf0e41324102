// What the critical path of `stalls two_streams` must be, with HIP and with CUDA.
#pragma once

#include <testing/traces.hpp>

namespace testing {

inline void check_two_streams(const Trace& trace) {
    REQUIRE_MESSAGE(trace.result().status == 0, trace.result().err);
    const Json report = trace.report();
    INFO(report["breakdown"].dump(1));
    const auto sum_of = [&](const char* table, const char* column, const std::string& part) {
        double ns = 0;
        for (const Json& row : report[table])
            if (contains(row["name"].dump(), part)) ns += row[column].get<double>();
        return ns;
    };
    // A host that is held up between two launches takes the first kernel's place on the path.
    for (const char* kernel : {"spin<1>", "spin<2>"})
        CHECK(sum_of("breakdown", "time_ns", kernel) > sum_of("kernels", "total_ns", kernel) / 2);
    CHECK(sum_of("breakdown", "time_ns", "spin<3>") < sum_of("kernels", "total_ns", "spin<3>") / 2);
    CHECK(sum_of("breakdown", "uncertain_ns", "") < 0.05 * report["recorded_ns"].get<double>());
}

}  // namespace testing
