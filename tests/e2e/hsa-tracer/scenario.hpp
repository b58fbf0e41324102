// Runs a scenario of hsa-traced under Keel.
#pragma once

#include <testing/gpu.hpp>

namespace testing {

/// Runs the rest of the case on each runtime, started in each way.
inline std::pair<Runtime, Via> each_setting() {
    std::pair<Runtime, Via> setting;
    SUBCASE("under keel run") { setting = {each_runtime(), Via::keel_run}; }
    SUBCASE("under bare LD_PRELOAD") { setting = {each_runtime(), Via::preload}; }
    return setting;
}

inline Recording scenario(const std::string& name, const std::string& options = "",
                          const std::string& chip = "gfx90a") {
    return {.program = {built("hsa-traced"), name, code_object("kernels", chip)},
            .config = "[plugins.hsa-tracer]\n" + options + "\n"};
}

inline void require_success(const Trace& trace) {
    REQUIRE_MESSAGE(trace.result().status == 0, trace.result().err);
}

/// What the program first printed after `name`.
inline std::string printed(const Trace& trace, const std::string& name) {
    const std::string& out = trace.result().out;
    const size_t line = out.find(name + " ");
    REQUIRE(line != std::string::npos);
    const size_t value = line + name.size() + 1;
    return out.substr(value, out.find('\n', value) - value);
}

/// Checks each of the `expected` fields, given as JSON, against the object's.
inline void check_fields(const Json& object, const char* expected) {
    const Json fields = Json::parse(expected);
    for (const auto& [key, value] : fields.items()) {
        const bool same = object.contains(key) && object[key] == value;
        CHECK_MESSAGE(same, key, " should be ", value.dump(), " in ", object.dump());
    }
}

}  // namespace testing
