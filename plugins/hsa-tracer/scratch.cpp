// Records how the runtime grows and frees a queue's scratch memory, which ROCm 6.1 and later tell
// through a table of callbacks. Each step is a start and an end on one thread, and steps nest.
#include <support/shared_map.hpp>

#include "events.hpp"
#include "tracer.hpp"

namespace keel::hsa_tracer {
namespace {

/// The layout of hsa_amd_event_scratch_alloc_end_t. The other events stop after `flags`, or after
/// `dispatch`.
struct ScratchEvent {
    uint32_t kind;
    const hsa_queue_t* queue;
    uint32_t flags;
    uint64_t dispatch;
    uint64_t bytes;
};
using Callback = hsa_status_t(const ScratchEvent*);
constexpr uint32_t alternate_flag = 2;

struct ScratchArea {
    const keel_hsa_agent* agent = nullptr;
    uint64_t queue = KEEL_NONE;
    uint64_t bytes = 0;
};

constexpr size_t step_count = 3;  // of ScratchStep

struct State {
    Callback* next[2 * step_count]{};       ///< the start and the end of each step
    support::SharedMap<ScratchArea> users;  ///< by the queue's address
    /// By key_of. The runtime changes each under its queue's lock.
    support::SharedMap<ScratchArea> areas;
};
State* state = nullptr;
constinit thread_local keel_id open_steps [[gnu::tls_model("initial-exec")]][step_count]{};

/// A queue has a main area and an alternate one.
uint64_t key_of(const ScratchEvent& event) {
    return reinterpret_cast<uintptr_t>(event.queue) | (event.flags & alternate_flag);
}

/// A queue that frees its scratch may be half destroyed, so then only its earlier area can tell.
ScratchArea area_of(const ScratchEvent& event, ScratchStep step) {
    const ScratchArea* area = step == ScratchStep::allocate
                                  ? state->users.find(reinterpret_cast<uintptr_t>(event.queue))
                                  : state->areas.find(key_of(event));
    return area != nullptr ? *area : ScratchArea{};
}

void start(const ScratchEvent& event, ScratchStep step) {
    const ScratchArea area = area_of(event, step);
    open_steps[static_cast<int>(step)] =
        Event<scratch_event>::begin(step, node_of(area.agent), area.queue);
}

void end(const ScratchEvent& event, ScratchStep step) {
    ScratchArea area = area_of(event, step);
    area.bytes = step == ScratchStep::allocate ? event.bytes : 0;
    const uint64_t before = state->areas.take(key_of(event)).value_or(ScratchArea{}).bytes;
    state->areas.add(key_of(event), area);
    count_memory(area.agent, static_cast<int64_t>(area.bytes - before));
    Event<scratch_event>::end(open_steps[static_cast<int>(step)],
                              step == ScratchStep::allocate ? area.bytes : before, event.flags);
}

template <size_t Slot>
hsa_status_t notify(const ScratchEvent* event) {
    (Slot % 2 == 0 ? start : end)(*event, ScratchStep{Slot / 2});
    return state->next[Slot] != nullptr ? state->next[Slot](event) : HSA_STATUS_SUCCESS;
}

}  // namespace

void expect_scratch(const keel_hsa_queue& queue) {
    if (state != nullptr)
        state->users.replace(reinterpret_cast<uintptr_t>(queue.handle),
                             {queue.agent, queue.number});
}

void hook_scratch(void* api) {
    constexpr size_t tools_table = 4;  // in the root table
    const auto& root = *static_cast<const ApiTableVersion*>(api);
    if (hsa::slot_count(root) <= tools_table) return;
    const auto* table = static_cast<const ApiTableVersion*>(hsa::slots_of(root)[tools_table]);
    Callback* const hooks[] = {notify<0>, notify<1>, notify<2>, notify<3>, notify<4>, notify<5>};
    if (table == nullptr || table->major_id != 1 || hsa::slot_count(*table) < std::size(hooks))
        return;
    state = new State;
    auto** slots = reinterpret_cast<Callback**>(hsa::slots_of(*table));
    for (size_t i = 0; i < std::size(hooks); ++i) replace(slots[i], hooks[i], state->next[i]);
}

}  // namespace keel::hsa_tracer
