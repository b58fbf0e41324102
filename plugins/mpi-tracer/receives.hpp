// The receives that are posted and not yet complete. A status says who sent a message, but only by
// a rank in a communicator that it does not name, and says nothing valid for any other request.
#pragma once

#include "library.hpp"

namespace keel::mpi {

/// Lock-free. MPI lets one thread at a time use a request, and a request is taken out before the
/// call that may free it, so threads meet only over free slots.
class Receives {
public:
    /// False if there is no room near the request's place.
    bool add(Word request, Communicator* communicator) {
        for (size_t step = 0; step < most_steps; ++step) {
            Slot& slot = slot_of(request, step);
            if (Word free = 0; slot.request.compare_exchange_strong(free, request)) {
                slot.communicator = communicator;
                return true;
            }
        }
        return false;
    }

    /// Null unless the request is such a receive.
    Communicator* take(Word request) {
        for (size_t step = 0; step < most_steps && request != 0; ++step) {
            Slot& slot = slot_of(request, step);
            if (slot.request.load(std::memory_order_acquire) != request) continue;
            Communicator* communicator = slot.communicator;
            slot.request.store(0, std::memory_order_release);
            return communicator;
        }
        return nullptr;
    }

private:
    static constexpr int slot_bits = 14;
    static constexpr size_t most_steps = 8;

    struct Slot {
        std::atomic<Word> request = 0;
        Communicator* communicator = nullptr;
    };

    Slot& slot_of(Word request, size_t step) {
        return slots_[(request * 0x9e3779b97f4a7c15 >> (64 - slot_bits)) + step];
    }

    std::array<Slot, (size_t{1} << slot_bits) + most_steps> slots_{};
};

}  // namespace keel::mpi
