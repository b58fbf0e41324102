// Whether a library keeps the contract of a plugin. Its code only ever runs in child processes.
#pragma once

#include <filesystem>
#include <string>

namespace keel::cli {

/// Prints a line for each check, and returns whether all passed.
bool check_plugin(const std::filesystem::path& library);

/// What the checks run as the profiled program: "exit" or "fork". Prints what a program could
/// notice of a plugin.
int run_probe(const std::string& mode);

}  // namespace keel::cli
