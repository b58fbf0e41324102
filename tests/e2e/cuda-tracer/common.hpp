#pragma once

#include <testing/traces.hpp>

namespace testing {

inline std::string option(const std::string& line) {
    return "[plugins.cuda-tracer]\n" + line + "\n";
}

inline bool has_gpu() {
    if (!present(built("cuda-scenarios")) || !present(built("libcupti-count.so"))) return false;
    if (run({built("cuda-scenarios")}).status != 77) return true;
    skip("there is no NVIDIA GPU");
    return false;
}

inline bool has_torch() {
    if (!has_gpu()) return false;
    if (run({"python3", "-c", "import importlib.util as u; exit(not u.find_spec('torch'))"})
            .status == 0)
        return true;
    skip("PyTorch is not installed");
    return false;
}

inline Arguments scenario(const std::string& name) { return {built("cuda-scenarios"), name}; }

}  // namespace testing
