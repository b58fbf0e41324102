// Whether a library keeps the contract of a plugin. Its code only ever runs in child processes.
#pragma once

#include <cstdint>
#include <filesystem>

namespace keel::cli {

/// Prints a line for each check, and returns whether all passed. A process that takes longer than
/// `timeout_seconds` counts as hung.
bool check_plugin(const std::filesystem::path& library, uint64_t timeout_seconds);

}  // namespace keel::cli
