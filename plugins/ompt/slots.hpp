// Sharing the runtime's one ompt_data_t for each region and task. When a chained tool or a
// subscriber wants slots too, that word points to a Slots object, which has a word for each of
// them.
#pragma once

#include <keel/ext/ompt.h>
#include <omp-tools.h>

#include <atomic>

namespace keel::ompt {

struct ThreadSlots;

struct Slots {
    ompt_data_t ours;
    ompt_data_t chained;
    uint64_t subscribers[KEEL_OMPT_MAX_SLOTS];
    ThreadSlots* owner;
    Slots* next;
    std::atomic<bool> live;
};

/// One thread's pool. A task often ends on another thread than its creator, and its Slots then go
/// back to the creator, so memory follows the tasks that exist at once and nothing locks.
struct ThreadSlots {
    /// The Slots behind the runtime's word, which gets new ones if it is 0. Null for null, and if
    /// memory is short.
    Slots* behind(ompt_data_t* data);
    /// Frees the Slots of a region or task that has ended.
    void retire(Slots* slots);

    /// The subscribers' words for each keel_ompt_argument of the running callback.
    uint64_t* const* arguments = nullptr;
    uint64_t of_thread[KEEL_OMPT_MAX_SLOTS] = {};
    uint64_t of_target[KEEL_OMPT_MAX_SLOTS] = {};

private:
    Slots* free_ = nullptr;
    Slots* retired_ = nullptr;
    alignas(64) std::atomic<Slots*> returned_{nullptr};
};

/// Whether a subscriber has a slot. No more can be reserved after this call.
bool close_reservations();

extern const keel_ompt slot_service;

}  // namespace keel::ompt
