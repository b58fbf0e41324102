// What a call knew when it queued work, kept until CUPTI reports that work.
#pragma once

#include <keel/schema.h>

#include <array>
#include <atomic>
#include <optional>

namespace keel::cuda_tracer {

/// The latest values by CUPTI's correlation ID, which counts up from 1; a later ID takes the place
/// of the one `Size` before it. It takes no lock: a slot's key is 0 while its values change, and a
/// reader checks the key before and after.
template <size_t Size, size_t Count>
class Recent {
public:
    using Values = std::array<uint64_t, Count>;

    void put(uint32_t correlation, const Values& values) {
        Slot& slot = slots_[correlation % Size];
        slot.key.store(0, std::memory_order_relaxed);
        for (size_t i = 0; i < Count; ++i)
            slot.values[i].store(values[i], std::memory_order_release);
        slot.key.store(correlation, std::memory_order_release);
    }

    [[nodiscard]] std::optional<Values> find(uint32_t correlation) const {
        const Slot& slot = slots_[correlation % Size];
        if (correlation == 0 || slot.key.load(std::memory_order_acquire) != correlation) return {};
        Values values{};
        for (size_t i = 0; i < Count; ++i)
            values[i] = slot.values[i].load(std::memory_order_acquire);
        if (slot.key.load(std::memory_order_relaxed) != correlation) return {};
        return values;
    }

private:
    struct Slot {
        std::atomic<uint32_t> key;
        std::array<std::atomic<uint64_t>, Count> values;
    };
    std::array<Slot, Size> slots_{};
};

enum Wanted : uint32_t { wants_kernels = 1, wants_copies = 2, wants_memsets = 4 };

struct Launch {
    keel_id parent = 0;
    uint32_t tid = 0;
    uint32_t wanted = 0;  ///< what was being recorded at the time of the call
};

class Launches {
public:
    void add(uint32_t correlation, const Launch& launch) {
        calls_.put(correlation, {launch.parent, uint64_t{launch.wanted} << 32 | launch.tid});
    }
    [[nodiscard]] std::optional<Launch> find(uint32_t correlation) const {
        const auto values = calls_.find(correlation);
        if (!values) return {};
        const auto [parent, rest] = *values;
        return Launch{parent, static_cast<uint32_t>(rest), static_cast<uint32_t>(rest >> 32)};
    }

    /// A copy's source and destination.
    Recent<size_t{1} << 17, 2> addresses;

private:
    Recent<size_t{1} << 20, 2> calls_;
};

}  // namespace keel::cuda_tracer
