// The program that `keel plugin check` runs under a plugin, and what it tells the checks.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace keel::cli {

/// The program must be started with this descriptor closed. A plugin that keeps a file open takes
/// it.
inline constexpr int probe_free_descriptor = 3;

/// Be that program. `mode` is "exit" or "fork"; a forked child has `seconds` to end in.
int run_probe(const std::string& mode, uint64_t seconds);

/// What the program wrote to its standard output.
struct ProbeOutput {
    explicit ProbeOutput(const std::string& text);

    /// What a program could notice of a plugin, such as "working directory".
    std::map<std::string, std::string> traits;
    /// The last step that each process began: "in fork", "at exit". Empty before main.
    std::string step;
    std::string child_step;
    std::string child_fate;  ///< empty if it ended well
    std::string foreign;     ///< all that the program did not write itself
};

}  // namespace keel::cli
