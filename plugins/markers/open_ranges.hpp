// The ranges that have started and not ended.
#pragma once

#include <keel/schema.h>

#include <atomic>
#include <optional>

namespace keel::markers {

struct OpenRange {
    keel_id id = 0;      ///< 0 if it was not recorded
    uint64_t token = 0;  ///< the recording service's, or 0
};

/// Ranges that any thread may stop, by the number that the program holds. It takes no lock: a slot
/// is claimed by changing its key to `busy`, and published by storing the key.
class FreeRanges {
public:
    /// False if too many are open.
    bool add(uint64_t number, OpenRange range) {
        Slot* slot = claim(number, empty);
        if (slot == nullptr) return false;
        slot->range = range;
        count_.fetch_add(1, std::memory_order_relaxed);
        slot->key.store(key_of(number), std::memory_order_release);
        return true;
    }

    std::optional<OpenRange> take(uint64_t number) {
        if (count_.load(std::memory_order_relaxed) == 0) return {};
        Slot* slot = claim(number, key_of(number));
        if (slot == nullptr) return {};
        const OpenRange range = slot->range;
        count_.fetch_sub(1, std::memory_order_relaxed);
        slot->key.store(empty, std::memory_order_release);
        return range;
    }

private:
    static constexpr unsigned slot_bits = 16;
    static constexpr size_t slot_count = size_t{1} << slot_bits;
    static constexpr size_t most_probes = 64;
    static constexpr uint64_t empty = 0;
    static constexpr uint64_t busy = 1;

    struct Slot {
        std::atomic<uint64_t> key;
        OpenRange range;
    };

    static uint64_t key_of(uint64_t number) { return number | uint64_t{1} << 63; }

    Slot* claim(uint64_t number, uint64_t key) {
        // Numbers come in sequence, and the golden ratio spreads a sequence evenly.
        const size_t home = number * 0x9e3779b97f4a7c15 >> (64 - slot_bits);
        for (size_t probe = 0; probe < most_probes; ++probe) {
            Slot& slot = slots_[(home + probe) % slot_count];
            uint64_t seen = slot.key.load(std::memory_order_relaxed);
            if (seen == key && slot.key.compare_exchange_strong(seen, busy)) return &slot;
        }
        return nullptr;
    }

    std::atomic<size_t> count_{};
    Slot slots_[slot_count]{};
};

}  // namespace keel::markers
