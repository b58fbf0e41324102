// Where a process's files go.
#pragma once

#include <runtime/runtime.hpp>

namespace keel::runtime {

std::string host_name();
/// "[rankN-]HOST-PID-RANDOM"
std::string new_key(int64_t rank);

/// At start-up. After a chroot, the trace directory's path may lead somewhere else.
void remember_root();
bool root_has_changed();
/// Claims the run's directory or, if another run has that, one beside it. Throws if it cannot.
std::string own_directory(const TraceOptions& options);
/// Lists a process in its rank's index, if it has a rank. A reader can do without the index.
void add_to_rank_index(const std::string& directory, int64_t rank, const std::string& key);

}  // namespace keel::runtime
