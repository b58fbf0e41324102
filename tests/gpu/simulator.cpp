#include <fstream>
#include <testing/gpu.hpp>

namespace testing {
namespace {

fs::path conda_libraries() { return conda_prefix("rocm6") / "lib"; }

}  // namespace

fs::path Runtime::hip_program(const std::string& name) const {
    return built(library_path.empty() ? name : name + "-rocm6");
}

Runtime system_runtime() { return {}; }

Runtime newer_runtime() {
    const char* other = getenv("KEEL_TEST_ROCR");
    return {6, (other != nullptr ? std::string(other) + ":" : "") + conda_libraries().string()};
}

bool available(const Runtime& runtime) {
    return runtime.library_path.empty() || present(conda_libraries());
}

Runtime each_runtime() {
    Runtime runtime;
    SUBCASE("on the system's ROCm") { runtime = system_runtime(); }
    // Against a sanitized build, only the cases that need ROCm 6 take the time to run on it.
    if (getenv("KEEL_TEST_PREFIX") != nullptr) return runtime;
    if (fs::exists(conda_libraries())) {
        SUBCASE("on ROCm 6.3.3") { runtime = newer_runtime(); }
    } else {
        MESSAGE("not run on ROCm 6.3.3: ", conda_libraries().string(), " is absent");
    }
    return runtime;
}

fs::path machine_with_slow_links(const Scratch& scratch) {
    fs::copy(build_dir() / "share/keel/gpusim/gfx90a", scratch / "slow",
             fs::copy_options::recursive);
    run({"sh", "-c",
         "sed -i 's/_bandwidth .*/_bandwidth 1000/' slow/nodes/*/io_links/*/properties"},
        {}, scratch.path());
    return scratch / "slow";
}

fs::path code_object(const std::string& name, const std::string& chip) {
    return built(name + "-" + chip + ".hsaco");
}

Simulator::Simulator(Runtime runtime, Arguments flags)
    : runtime_(std::move(runtime)), flags_(std::move(flags)) {}

Arguments Simulator::wrapper() const {
    Arguments words{build_dir() / "bin/keel-gpusim", "--truth", truth_file()};
    words.insert(words.end(), flags_.begin(), flags_.end());
    words.emplace_back("--");
    if (!runtime_.library_path.empty())
        words.insert(words.end(), {"env", "LD_LIBRARY_PATH=" + runtime_.library_path.string()});
    return words;
}

Result Simulator::run(const Arguments& program, const Environment& env) const {
    Arguments command = wrapper();
    command.insert(command.end(), program.begin(), program.end());
    return testing::run(command, env);
}

Trace Simulator::trace(Recording recording) const {
    // Or a runtime that is built with rocprofiler-register would call Keel before the test's tools.
    if (recording.env.contains("HSA_TOOLS_LIB")) recording.env["HSA_TOOLS_DISABLE_REGISTER"] = "1";
    const Arguments outer = wrapper();
    recording.wrapper.insert(recording.wrapper.begin(), outer.begin(), outer.end());
    return Trace(recording);
}

std::vector<Json> Simulator::truth(const std::string& kind) const {
    const std::string start = R"({"kind":")" + kind + '"';
    std::string chosen;
    std::ifstream file(truth_file());
    for (std::string line; std::getline(file, line);)
        if (line.starts_with(start)) chosen += line + '\n';
    return parse_lines(chosen);
}

}  // namespace testing
