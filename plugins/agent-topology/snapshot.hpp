// Finished, unchanging pictures of a machine, and the service that hands them out.
#pragma once

#include "machine.hpp"

namespace keel::topology {

/// Lives as long as the process, since callers keep pointers into it.
struct Snapshot {
    Machine machine;
    std::vector<const keel_agent*> agents;
    std::vector<std::string> notes;
    bool has_kfd = true;  ///< false if only the host's CPUs could be listed

    // What it was taken of, to know when it can answer again.
    bool of_this_host = true;
    uint32_t flags = 0;
    Selection selection;
    std::string generation;
    const Snapshot* older = nullptr;
};

/// Of the tree in `folder` or, if that is null, of this host. `flags` are keel_agents_flags.
/// Throws if `folder` holds no topology. Any thread.
const Snapshot& take_snapshot(const char* folder, uint32_t flags);

/// The runtimes read their variables once, as they start. From now on, snapshots use the values of
/// this moment.
void pin_selection();

extern const keel_agents agents_service;

}  // namespace keel::topology
