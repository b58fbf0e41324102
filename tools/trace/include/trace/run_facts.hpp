// The facts of a run that only its launcher knows: the command, and how the program failed. Each is
// stored as a one-line file in the trace.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace keel::trace {

/// `sentence` is, for example, "solver exited with status 3". Does nothing if it cannot be stored.
void store_failure(const std::filesystem::path& directory, std::optional<int64_t> rank,
                   const std::string& sentence);

/// That of `rank`, or else all, in the order of their ranks.
std::vector<std::string> stored_failures(const std::filesystem::path& directory,
                                         std::optional<int64_t> rank = {});

/// Does nothing if it cannot be stored.
void store_command(const std::filesystem::path& directory, const std::string& command);
/// Empty if there is none.
std::string stored_command(const std::filesystem::path& directory);

}  // namespace keel::trace
