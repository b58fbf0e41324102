#pragma once

#include <signal.h>
#include <unistd.h>

#include <testing/gpu.hpp>

namespace testing {

/// The command line of tests/programs/recording/parts.c.
inline Arguments parts(Arguments steps) {
    steps.insert(steps.begin(), built("recording-parts"));
    return steps;
}

inline Trace on_gpu(const Runtime& runtime, const std::string& config) {
    return Simulator(runtime).trace({{built("recording-kernels"), code_object()}, config});
}

/// Keel in a program that is still running, and is the Process itself.
struct Live {
    Live(const Arguments& program, const std::string& config, Arguments wrapper = {})
        : process(command(program, config, std::move(wrapper)), {}, scratch.path()) {}

    [[nodiscard]] fs::path trace() const { return scratch / "trace"; }
    void release(const std::string& file) const { write_file(scratch / file, ""); }
    /// The first report, within a minute, for which `ready` holds.
    template <class Ready>
    Json report_when(Ready ready) const {
        for (int attempt = 0;; ++attempt, usleep(100'000)) {
            const Json report = json_report(trace());
            if (ready(report)) return report;
            REQUIRE_MESSAGE(attempt < 600, report.dump(2));
        }
    }
    Json report_after_kill() {
        kill(-process.pid(), SIGKILL);
        process.wait();
        return report_when(
            [](const Json& now) { return now["processes"][0]["ending"] != "running"; });
    }

    Scratch scratch;
    Process process;

private:
    [[nodiscard]] Arguments command(const Arguments& program, const std::string& config,
                                    Arguments words) const {
        write_file(scratch / "keel.toml",
                   config + "\n[output]\ndirectory = \"" + trace().string() + "\"\n");
        words.insert(words.end(),
                     {"sh", "-c", R"(LD_PRELOAD="$0 $LD_PRELOAD" KEEL_CONFIG=keel.toml exec "$@")",
                      build_dir() / "lib/libkeel.so"});
        words.insert(words.end(), program.begin(), program.end());
        return words;
    }
};

/// "a;b;": the names of the events or rows of one kind.
template <class Rows>
std::string names_of(const Rows& rows, const std::string& kind) {
    std::string names;
    for (const Json& row : rows)
        if (row["kind"] == kind) names += row["name"].get<std::string>() + ";";
    return names;
}

}  // namespace testing
