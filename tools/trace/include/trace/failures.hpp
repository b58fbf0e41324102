// How a run's program failed. Only its launcher knows, and leaves a line about it in the trace.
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

}  // namespace keel::trace
