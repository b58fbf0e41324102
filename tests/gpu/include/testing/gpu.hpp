// Running programs on the real ROCm runtimes over keel-gpusim:
//
//     const Simulator simulator(each_runtime(), {"--clock-drift", "100"});
//     const Trace trace = simulator.trace({.program = {built("my-program")}});
//     CHECK(trace.events("hsa.dispatch").size() == simulator.truth("kernel").size());
//
// docs/gpusim.md describes the flags, the built-in machines and the truth file.
#pragma once

#include <testing/captures.hpp>
#include <testing/traces.hpp>

namespace testing {

struct Runtime {
    int major = 5;
    fs::path library_path;  ///< empty for the system's

    /// The build of a keel_hip_program for this runtime.
    [[nodiscard]] fs::path hip_program(const std::string& name) const;
};

/// The system's: ROCm 5.2.3 on Debian 12.
Runtime system_runtime();
/// conda-forge's 6.3.3, which may be absent: `if (!available(newer_runtime())) return;`. If
/// KEEL_TEST_ROCR names a folder with another build of libhsa-runtime64, that one is used.
Runtime newer_runtime();
/// Skips the case if not.
bool available(const Runtime& runtime);
/// Gives each installed runtime a SUBCASE: the rest of the case runs once for each. Call it in a
/// statement of its own, before either_way().
Runtime each_runtime();

/// A code object from keel_code_objects; "kernels" is tests/gpu/kernels.cl.
fs::path code_object(const std::string& name = "kernels", const std::string& chip = "gfx90a");

/// Makes a machine for --topology there. Its links carry 1 GB/s, so that the simulated time of a
/// copy outweighs the real work of making it.
fs::path machine_with_slow_links(const Scratch& scratch);

/// One configuration of keel-gpusim. Each run replaces the truth file of the one before.
class Simulator {
public:
    explicit Simulator(Runtime runtime, Arguments flags = {});

    /// The words to put in front of a command.
    [[nodiscard]] Arguments wrapper() const;
    [[nodiscard]] Result run(const Arguments& program, const Environment& env = {}) const;
    /// Runs under Keel; the recording's own wrapper goes inside the simulator's.
    [[nodiscard]] Trace trace(Recording recording) const;

    [[nodiscard]] fs::path truth_file() const { return scratch_ / "truth.jsonl"; }
    /// The truth file's records of one kind, in its order.
    [[nodiscard]] std::vector<Json> truth(const std::string& kind) const;

private:
    Scratch scratch_;
    Runtime runtime_;
    Arguments flags_;
};

}  // namespace testing
