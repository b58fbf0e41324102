// Processes that could not open their trace: the reader's side of format/unrecorded.hpp.
#pragma once

#include <set>
#include <string>

#include "listing.hpp"

namespace keel::trace {

/// Moves this machine's notices for the trace into its directory. Those of a copy's original stay,
/// and so do all if they cannot be written.
void collect_unrecorded(const std::filesystem::path& directory);

/// A sentence for each such process, of one rank or of all, whether it was collected or not.
std::set<std::string> unrecorded_processes(const std::filesystem::path& directory,
                                           const Listing& listing, std::optional<int64_t> rank);

}  // namespace keel::trace
