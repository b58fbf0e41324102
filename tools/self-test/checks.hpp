// Comparing what the self-test's workload did with what Keel recorded of it.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace keel::self_test {

using Json = nlohmann::json;

/// A plugin has the last in this order that any of its checks has.
enum class Verdict { not_available, pass, fail };

struct Check {
    std::string plugin;
    Verdict verdict;
    std::string gpu;  ///< empty if it is about all of them
    std::string text;
};

struct Evidence {
    /// What the workload printed. Each record has a `type` and the number of its `gpu`:
    ///
    ///     gpu           name, cu_count, location_id, domain, as the runtime has them
    ///     kernel        name, grid_x, waves
    ///     copy          bytes, direction
    ///     migration     address, bytes, to_gpu
    ///     hip           version
    ///     unavailable   why
    ///
    /// Work comes in the order of its submission. It has `submitted_ns` and `waited_ns` by the
    /// host's clock, and `runtime_ns`, a begin and an end, if the runtime was asked for its times.
    std::vector<Json> records;
    /// The lines of the trace's JSONL export.
    std::vector<Json> events;
    /// Those of its report.
    std::vector<std::string> notices;
};

/// Each judges one stage of the workload.
std::vector<Check> check_hsa(const Evidence& evidence);
std::vector<Check> check_hip(const Evidence& evidence);
std::vector<Check> check_paging(const Evidence& evidence);
std::vector<Check> check_counters(const Evidence& evidence);

inline constexpr const char* counter_name = "SQ_WAVES";

}  // namespace keel::self_test
