// Which files of a directory belong to the trace. Users, editors and other systems leave their own
// there, such as "notes.meta", or macOS's "._NAME" beside each file.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

namespace keel::trace {

/// Whether this is "[rankN-]HOST-PID-RANDOM".
bool is_process_key(std::string_view name);

struct Listing {
    /// For one rank, this reads that rank's index and does not list the directory: with each
    /// rank's launcher doing so, the work would grow with the square of the job's size.
    explicit Listing(const std::filesystem::path& directory, std::optional<int64_t> rank = {});

    /// Of the processes: their paths without a suffix, sorted.
    std::vector<std::filesystem::path> stems;
    std::vector<std::filesystem::path> logs_without_meta;
    std::vector<std::filesystem::path> symbols;  ///< none for one rank, which resolves its own
    std::vector<std::filesystem::path> unrecorded;
    std::vector<std::filesystem::path> samples;
};

}  // namespace keel::trace
