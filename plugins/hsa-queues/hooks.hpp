// The functions that we put into the runtime's API table.
#pragma once

#include "session.hpp"

namespace keel::hsa_queues {

/// Reports executables to the session's Kernels.
void hook_executables(Session& session, void* live_api);
/// Hooks every function that creates a queue on a GPU, so that the session follows that queue.
void hook_queues(Session& session, void* live_api);
/// Tells each followed queue which thread takes which of its slots.
void hook_reservations(Session& session, void* live_api);
/// Records finished kernels before the program can learn from a signal that they have finished.
void hook_waits(Session& session, void* live_api);
/// After Session::shut_down, whether or not the queues were hooked.
void release_cooperative_queues();

}  // namespace keel::hsa_queues
