// Keel as an outsider has it, and the commands of its manual.
#pragma once

#include <sstream>
#include <testing/traces.hpp>

namespace testing {

/// Keel, installed and then moved.
struct Installation {
    Installation() {
        REQUIRE(
            run({"cmake", "--install", build_dir(), "--prefix", scratch / "first-place"}).status ==
            0);
        fs::rename(scratch / "first-place", prefix);
    }
    /// Runs a script that must succeed, with this Keel first on the path.
    [[nodiscard]] Result shell(const std::string& script) const {
        Result result =
            run({"bash", "-euc", script},
                {{"PATH", (prefix / "bin").string() + ":" + getenv("PATH")}}, scratch.path());
        REQUIRE_MESSAGE(result.status == 0, result.out, result.err);
        return result;
    }

    Scratch scratch;
    fs::path prefix = scratch / "moved";
};

inline std::string shell_blocks(const fs::path& page) {
    std::istringstream lines(read_file(page));
    std::string script;
    bool inside = false;
    for (std::string line; std::getline(lines, line);) {
        if (line.starts_with("```"))
            inside = line == "```sh";
        else if (inside)
            script += line + "\n";
    }
    return script;
}

}  // namespace testing
