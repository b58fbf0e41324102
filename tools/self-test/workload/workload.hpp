// The program that `keel doctor --self-test` profiles. It knows nothing of Keel. It prints what it
// submitted and what the runtime said of that, as the records that checks.hpp describes.
#pragma once

#include <nlohmann/json.hpp>

#include "../../bandwidth/dispatch.hpp"
#include "../code_object.hpp"

namespace keel::self_test {

using bandwidth::Agent;
using bandwidth::agent_info;
using bandwidth::Runtime;
using Json = nlohmann::json;

/// This machine cannot do that part of the test, which is no fault of Keel's.
struct Unavailable : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// One GPU's turn.
struct GpuUnderTest {
    const Runtime& runtime;
    size_t agent;   ///< among the runtime's
    size_t number;  ///< among the GPUs that HSA shows or, for work through HIP, that HIP does

    [[nodiscard]] const Agent& gpu() const { return runtime.agents()[agent]; }
    /// Throws Unavailable.
    [[nodiscard]] const Chip& chip() const;
    void print(const char* type, Json record) const;
};

/// By CLOCK_BOOTTIME, which is also the trace's clock.
uint64_t now_ns();
/// No two kernels of a GPU have the same, so it tells which is which.
inline uint32_t workgroups_of(uint32_t kernel) { return 256 + kernel; }

void run_kernels_and_copies(const GpuUnderTest& tested);
void run_kernels_to_count(const GpuUnderTest& tested);
void migrate_pages(const GpuUnderTest& tested);

/// Loads HIP, and gives a turn for each of its devices. Throws Unavailable.
std::vector<GpuUnderTest> start_hip(const Runtime& runtime);
void run_through_hip(const GpuUnderTest& tested);

}  // namespace keel::self_test
