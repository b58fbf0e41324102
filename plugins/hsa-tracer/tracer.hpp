// The parts of the plugin, and what they share.
//
// Each hook_* function runs inside hsa_init, with the live API table, and again if the program
// restarts the runtime. A hook calls on to whatever the slot held before. For its own needs it
// calls the original functions, which no tool sees. All state is leaked on purpose: runtimes call
// their tools from static destructors.
#pragma once

#include <keel/ext/hsa_queues.h>
#include <keel/ext/hsa_streams.h>

#include <keel/keel.hpp>
#include <string>
#include <support/hsa_tables.hpp>
#include <support/slow_steps.hpp>
#include <vector>

namespace keel::hsa_tracer {

namespace hsa = support::hsa;

inline const keel_host* host = nullptr;
inline const keel_hsa_queues* queues = nullptr;
inline constinit support::SlowSteps slow;
inline constinit thread_local keel_hsa_stream current_stream
    [[gnu::tls_model("initial-exec")]]{KEEL_NONE, KEEL_NONE};

/// The value of an optional agent field.
inline uint64_t node_of(const keel_hsa_agent* agent) {
    return agent != nullptr && agent->node_id != KEEL_HSA_UNKNOWN_NODE ? agent->node_id : KEEL_NONE;
}

/// Puts `hook` in a slot, if this runtime has it, and keeps what was there in `next`.
template <class Function>
void replace(Function*& slot, Function* hook, Function*& next) {
    next = slot;
    slot = hook;
}
template <class Function>
void replace(void* api, hsa::AmdSlot<Function> slot, Function* hook, Function*& next) {
    next = slot.get(api);
    if (next != nullptr) slot.set(api, hook);
}

/// The memory pools that belong to an agent.
std::vector<hsa_amd_memory_pool_t> pools_of(const keel_hsa_agent& agent);

/// Goes last, so that a call's span encloses what the other hooks record.
void hook_api(void* api, const std::vector<std::string>& include,
              const std::vector<std::string>& exclude);

/// Fills in the callbacks that record code objects and kernel symbols and, if asked, packets.
void watch_dispatches(keel_hsa_client& client, bool kernels, bool barriers);

void hook_copies(void* api);
/// Before the runtime has used any queue of its own.
void start_timing_copies(void* api);
/// Gives copies in flight a moment to complete, and counts the rest as lost.
void finish_copies();
/// As finish_copies, and then destroys our signals.
void release_copies();

void hook_memory(void* api);
/// Records that the runtime, as it stops, takes back all that the program still holds.
void release_memory();
/// Moves an agent's memory-in-use counter.
void count_memory(const keel_hsa_agent* agent, int64_t bytes);

void hook_scratch(void* api);
/// The runtime names a queue only by its address, so call this for each new queue.
void expect_scratch(const keel_hsa_queue& queue);

}  // namespace keel::hsa_tracer
