// The topologies of real machines in ../shared/data/topology, as folders that hold nodes/.
#pragma once

#include <testing/testing.hpp>

namespace testing {

/// Whether the capture exists; skips if not. Use as `if (!has_capture(name)) return;`.
bool has_capture(const std::string& name);

/// Unpacks "mi210-8gpu-2hives" or another capture into `scratch`, just as it was captured.
fs::path unpack_capture(const Scratch& scratch, const std::string& name);

/// The same, with plausible contents for each file that a runtime needs and the capture lacks.
/// A gpu_id that is missing or repeats becomes 1000 + the node's number, and a link that claims to
/// start at another node starts at its own. Nothing else is changed.
fs::path completed_capture(const Scratch& scratch, const std::string& name);

}  // namespace testing
