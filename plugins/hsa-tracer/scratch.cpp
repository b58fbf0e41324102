// Records how the runtime grows and frees a queue's scratch memory, which ROCm 6.1 and later tell
// through a table of callbacks. Each step is a start and an end on one thread, and steps nest.
#include <atomic>
#include <map>
#include <mutex>

#include "events.hpp"
#include "tracer.hpp"

namespace keel::hsa_tracer {
namespace {

/// The layout of hsa_amd_event_scratch_alloc_end_t. The other notices stop after `flags`, or after
/// `dispatch`.
struct Notice {
    uint32_t kind;
    const hsa_queue_t* queue;
    uint32_t flags;
    uint64_t dispatch;
    uint64_t bytes;
};
using Callback = hsa_status_t(const Notice*);
constexpr uint32_t alternate_flag = 2;

struct Area {
    const keel_hsa_agent* agent = nullptr;
    uint64_t queue = KEEL_NONE;
    uint64_t bytes = 0;
};

struct State {
    Callback* next[6]{};                    ///< the start and the end of each ScratchStep
    std::atomic<uint32_t> expected[256]{};  ///< queue numbers in `users`: spares launches the lock
    std::mutex mutex;
    std::map<const void*, Area> users;
    std::map<std::pair<const hsa_queue_t*, bool>, Area> areas;  ///< main, or alternate
};
State* state = nullptr;
thread_local keel_id open_steps[3];

/// A queue that frees its scratch may be half destroyed, so then only its earlier area can tell.
Area area_of(const Notice& notice, ScratchStep step) {
    if (step == ScratchStep::allocate) {
        const auto user = state->users.find(notice.queue);
        return user != state->users.end() ? user->second : Area{};
    }
    const auto found = state->areas.find({notice.queue, (notice.flags & alternate_flag) != 0});
    return found != state->areas.end() ? found->second : Area{};
}

void start(const Notice& notice, ScratchStep step) {
    std::unique_lock lock(state->mutex);
    const Area area = area_of(notice, step);
    lock.unlock();
    open_steps[static_cast<int>(step)] =
        Event<scratch_event>::begin(step, node_of(area.agent), area.queue);
}

void end(const Notice& notice, ScratchStep step) {
    std::unique_lock lock(state->mutex);
    Area area = area_of(notice, step);
    Area& held = state->areas[{notice.queue, (notice.flags & alternate_flag) != 0}];
    const uint64_t before = held.bytes;
    area.bytes = step == ScratchStep::allocate ? notice.bytes : 0;
    held = area;
    lock.unlock();
    count_memory(area.agent, static_cast<int64_t>(area.bytes - before));
    Event<scratch_event>::end(open_steps[static_cast<int>(step)],
                              step == ScratchStep::allocate ? area.bytes : before, notice.flags);
}

template <size_t Slot>
hsa_status_t notify(const Notice* notice) {
    guarded(host, [&] { (Slot % 2 == 0 ? start : end)(*notice, ScratchStep{Slot / 2}); });
    return state->next[Slot] != nullptr ? state->next[Slot](notice) : HSA_STATUS_SUCCESS;
}

}  // namespace

void expect_scratch(const keel_hsa_queue& queue) {
    if (state == nullptr) return;
    auto& expected = state->expected[queue.number % std::size(state->expected)];
    if (expected.load(std::memory_order_relaxed) == queue.number) return;
    guarded(host, [&] {
        const std::lock_guard lock(state->mutex);
        state->users[queue.handle] = {queue.agent, queue.number};
        expected = queue.number;
    });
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
