#include "signal_ring.hpp"

#include <memory>

namespace keel::sampler {

uint64_t SignalRing::drain(AddressSpace& space, uint32_t reader,
                           const std::function<void(uint32_t, const Snapshot&)>& visit) {
    RemoteMemory memory(reader);
    if (address_ == 0)
        if (const stacks::Library* shim = space.library_named(memory, "/libkeel-signal-sampler.so"))
            address_ = shim->image.symbol(memory, "keel_signal_samples").begin;
    const uint64_t taken = address_ != 0 ? memory.word(address_) : 0;
    if (taken <= read_) return 0;

    uint64_t lost = taken - read_ - std::min(taken - read_, SignalSlots::count);
    const auto slot = std::make_unique<SignalSlot>();
    for (read_ += lost; read_ < taken; ++read_) {
        const uint64_t at =
            address_ + offsetof(SignalSlots, slots) + read_ % SignalSlots::count * sizeof *slot;
        memory.forget();
        if (!memory.get(at, *slot) || slot->serial <= read_) break;  // it is still being written
        if (slot->serial != read_ + 1 || memory.word(at) != slot->serial) {
            ++lost;
            continue;
        }
        const std::string_view stack(slot->stack.data(), slot->stack.size());
        visit(
            static_cast<uint32_t>(slot->tid),
            {slot->registers, stack.substr(0, slot->stack_bytes), slot->time_ns, slot->weight_ns});
    }
    return lost;
}

}  // namespace keel::sampler
