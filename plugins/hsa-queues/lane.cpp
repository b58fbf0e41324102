#include "lane.hpp"

namespace keel::hsa_queues {

hsa_signal_t make_signal(const Runtime& runtime, bool interrupts) {
    hsa_signal_t signal{};
    const uint64_t attributes = interrupts ? 0 : HSA_AMD_SIGNAL_AMD_GPU_ONLY;
    if (runtime[hsa::amd::signal_create](1, 0, nullptr, attributes, &signal) != HSA_STATUS_SUCCESS)
        throw std::runtime_error("the HSA runtime has no signal left");
    return signal;
}

Lane::Lane(const Runtime& runtime, size_t client_bytes, bool interrupts)
    : runtime_(runtime),
      slot_bytes_(sizeof(Slot) + client_bytes),
      interrupts_(interrupts),
      tail_(make_slot()),
      head_(tail_) {
    tail_->next = tail_;
    grow();
}

void Lane::destroy_signals() {
    const Slot* slot = tail_;
    do {
        if (slot->state != Slot::pending)
            for (const hsa_signal_t signal : {slot->done, slot->timer})
                if (signal.handle != 0) runtime_.core().hsa_signal_destroy_fn(signal);
        slot = slot->next;
    } while (slot != tail_);
}

Slot* Lane::make_slot() const {
    const hsa_signal_t signal = make_signal(runtime_, interrupts_);
    return new (operator new(slot_bytes_)) Slot{.done = signal};
}

// The consumer reads a slot's `next` only once the slot is published, and the tail is not.
void Lane::grow() {
    for (int left = interrupts_ ? 4 : 32; left > 0; --left) {
        Slot* slot = make_slot();
        slot->next = std::exchange(tail_->next, slot);
    }
}

void Lane::add_timer(Slot& slot) const {
    if (slot.timer.handle == 0) slot.timer = make_signal(runtime_, false);
}

const Slot* Lane::last_completed(size_t limit, uint64_t position) const {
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

void Lane::list_next_signals(std::vector<hsa_signal_t>& signals) const {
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
void Lane::retire(Slot& slot) {
    slot.state.store(Slot::retired, std::memory_order_release);
    rearm(slot.done);
    if (slot.has_trailer) rearm(slot.timer);
}

void Lane::free_retired() {
    for (Slot* slot = head_; slot->state == Slot::retired; slot = head_) {
        head_.store(slot->next, std::memory_order_release);
        slot->state.store(Slot::free, std::memory_order_release);
    }
}

void Lane::clear() {
    for_each_pending(retire);
    free_retired();
}

}  // namespace keel::hsa_queues
