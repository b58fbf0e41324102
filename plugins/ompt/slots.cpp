#include "slots.hpp"

#include <algorithm>
#include <new>

#include "thread.hpp"

namespace keel::ompt {
namespace {

constexpr int closed = KEEL_OMPT_MAX_SLOTS + 1;
std::atomic<int> reserved{0};
std::atomic<bool> any_reserved{false};

int reserve_slot() {
    int slot = reserved.load();
    do {
        if (slot >= KEEL_OMPT_MAX_SLOTS) return -1;
        any_reserved = true;
    } while (!reserved.compare_exchange_weak(slot, slot + 1));
    return slot;
}

uint64_t* slot_data(int slot, keel_ompt_argument argument) {
    const Thread* thread = this_thread;
    if (thread == nullptr || thread->slots.arguments == nullptr || slot < 0 ||
        slot >= KEEL_OMPT_MAX_SLOTS || static_cast<unsigned>(argument) > KEEL_OMPT_TARGET)
        return nullptr;
    uint64_t* words = thread->slots.arguments[argument];
    return words != nullptr ? words + slot : nullptr;
}

}  // namespace

const keel_ompt slot_service{sizeof(keel_ompt), reserve_slot, slot_data};

bool close_reservations() {
    reserved = closed;
    return any_reserved;
}

Slots* ThreadSlots::behind(ompt_data_t* data) {
    if (data == nullptr) return nullptr;
    if (data->ptr != nullptr) return static_cast<Slots*>(data->ptr);

    if (free_ == nullptr) free_ = returned_.exchange(nullptr, std::memory_order_acquire);
    Slots* slots = free_ != nullptr ? std::exchange(free_, free_->next) : new (std::nothrow) Slots;
    if (slots == nullptr) return nullptr;
    slots->ours = slots->chained = ompt_data_none;
    std::fill_n(slots->subscribers, KEEL_OMPT_MAX_SLOTS, 0);
    slots->owner = this;
    slots->live.store(true, std::memory_order_relaxed);
    data->ptr = slots;
    return slots;
}

void ThreadSlots::retire(Slots* slots) {
    // In a cancelled taskgroup, each part of an untied task is reported as its end.
    if (slots == nullptr || !slots->live.exchange(false, std::memory_order_relaxed)) return;
    // A complete task can still be named as a dependence's source until this thread has released
    // its successors, which it has by the time it retires another.
    slots = std::exchange(retired_, slots);
    if (slots == nullptr) return;
    if (slots->owner == this) {
        slots->next = std::exchange(free_, slots);
        return;
    }
    std::atomic<Slots*>& list = slots->owner->returned_;
    slots->next = list.load(std::memory_order_relaxed);
    while (!list.compare_exchange_weak(slots->next, slots, std::memory_order_release,
                                       std::memory_order_relaxed)) {
    }
}

}  // namespace keel::ompt
