#include "slot_ring.hpp"

namespace keel::hsa_queues {

hsa_signal_t make_signal(const Runtime& runtime, bool interrupts) {
    hsa_signal_t signal{};
    const uint64_t attributes = interrupts ? 0 : HSA_AMD_SIGNAL_AMD_GPU_ONLY;
    if (runtime[hsa::amd::signal_create](1, 0, nullptr, attributes, &signal) != HSA_STATUS_SUCCESS)
        throw std::runtime_error("the HSA runtime has no signal left");
    return signal;
}

SlotRing::SlotRing(const Runtime& runtime, size_t client_bytes, bool interrupts)
    : runtime_(runtime),
      slot_bytes_(sizeof(Slot) + client_bytes),
      interrupts_(interrupts),
      tail_(make_slot()),
      head_(tail_) {
    tail_->next = tail_;
    grow();
}

void SlotRing::destroy_signals() {
    const Slot* slot = tail_;
    do {
        if (slot->state != Slot::pending)
            for (const hsa_signal_t signal : {slot->done, slot->timing_signal})
                if (signal.handle != 0) runtime_.core().hsa_signal_destroy_fn(signal);
        slot = slot->next;
    } while (slot != tail_);
}

Slot* SlotRing::make_slot() const {
    const hsa_signal_t signal = make_signal(runtime_, interrupts_);
    return new (operator new(slot_bytes_)) Slot{.done = signal};
}

// The consumer reads a slot's `next` only once the slot is published, and the tail is not.
void SlotRing::grow() {
    constexpr int interrupting_step = 4;  // their signals are scarce
    constexpr int polled_step = 32;
    for (int left = interrupts_ ? interrupting_step : polled_step; left > 0; --left) {
        Slot* slot = make_slot();
        slot->next = std::exchange(tail_->next, slot);
    }
}

void SlotRing::add_timing_signal(Slot& slot) const {
    if (slot.timing_signal.handle == 0) slot.timing_signal = make_signal(runtime_, false);
}

const Slot* SlotRing::last_completed(size_t limit, uint64_t position) const {
    const Slot* last = nullptr;
    bool is_blocked = false;
    for (const Slot* slot = head_; slot->state != Slot::free && limit > 0; slot = slot->next) {
        if (slot->state != Slot::pending) continue;
        if (slot->position >= position || (is_blocked && slot->is_ordered)) break;
        if (has_fired(slot->done)) {
            last = slot;
            --limit;
        } else {
            is_blocked = true;
        }
    }
    return last;
}

void SlotRing::list_next_signals(std::vector<hsa_signal_t>& signals) const {
    // Past this many kernels at once, the periodic sweep finds the one that completes.
    constexpr size_t most = 32;
    size_t count = 0;
    for (const Slot* slot = head_; count < most; slot = slot->next) {
        const Slot::State state = slot->state;
        if (state == Slot::retired) continue;
        if (state == Slot::pending && slot->is_ordered && count > 0) break;
        signals.push_back(slot->done);
        ++count;
        if (state == Slot::free) break;
    }
}

// The state changes first, so that the producer never takes a rearmed slot for an unfinished one.
void SlotRing::retire(Slot& slot) {
    slot.state.store(Slot::retired, std::memory_order_release);
    rearm(slot.done);
    if (slot.has_trailer) rearm(slot.timing_signal);
}

void SlotRing::free_retired() {
    for (Slot* slot = head_; slot->state == Slot::retired; slot = head_) {
        head_.store(slot->next, std::memory_order_release);
        slot->state.store(Slot::free, std::memory_order_release);
    }
}

void SlotRing::clear() {
    for_each_pending(retire);
    free_retired();
}

}  // namespace keel::hsa_queues
