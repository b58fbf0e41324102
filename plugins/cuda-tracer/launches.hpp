// What a call knew when it queued work, kept until CUPTI reports that work.
#pragma once

#include <keel/schema.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>

namespace keel::cuda_tracer {

/// The latest `Size` values, by CUPTI's correlation ID. Any thread puts, and one at a time finds.
///
/// CUPTI numbers every call, and most calls queue no work, so a table indexed by ID would be mostly
/// empty. This is a ring in the order of putting, which is nearly that of the IDs. It takes no
/// lock: a slot's key is 0 while its values change, and the reader checks the key before and after.
template <size_t Size, size_t Count>
class Recent {
public:
    struct Values {
        uint32_t small = 0;
        std::array<uint64_t, Count> words{};
    };

    void put(uint32_t correlation, const Values& values) {
        Slot& slot = slots_[next_.fetch_add(1, std::memory_order_relaxed) % Size];
        slot.key.store(0, std::memory_order_relaxed);
        slot.small.store(values.small, std::memory_order_release);
        for (size_t i = 0; i < Count; ++i)
            slot.words[i].store(values.words[i], std::memory_order_release);
        slot.key.store(correlation, std::memory_order_release);
    }

    [[nodiscard]] std::optional<Values> find(uint32_t correlation) {
        if (correlation == 0 || correlation == last_missing_) return {};
        const std::optional<uint64_t> place = place_of(correlation);
        if (!place) {
            last_missing_ = correlation;  // each kernel of a graph asks for the same
            return {};
        }
        last_found_ = *place;
        const Slot& slot = slots_[*place % Size];
        Values values{slot.small.load(std::memory_order_acquire)};
        for (size_t i = 0; i < Count; ++i)
            values.words[i] = slot.words[i].load(std::memory_order_acquire);
        if (slot.key.load(std::memory_order_relaxed) != correlation) return {};
        return values;
    }

private:
    struct Slot {
        std::atomic<uint32_t> key;
        std::atomic<uint32_t> small;
        std::array<std::atomic<uint64_t>, Count> words;
    };

    [[nodiscard]] uint32_t key_at(uint64_t place) const {
        return slots_[place % Size].key.load(std::memory_order_acquire);
    }
    /// IDs wrap around after 2^32 calls.
    [[nodiscard]] bool is_before(uint64_t place, uint32_t correlation) const {
        return static_cast<int32_t>(key_at(place) - correlation) < 0;
    }

    [[nodiscard]] std::optional<uint64_t> place_of(uint32_t correlation) const {
        for (const uint64_t place : {last_found_, last_found_ + 1})
            if (key_at(place) == correlation) return place;

        const uint64_t end = next_.load(std::memory_order_relaxed);
        const uint64_t begin = end - std::min<uint64_t>(end, Size);
        uint64_t guess = begin;
        for (uint64_t high = end; guess < high;) {
            const uint64_t middle = guess + (high - guess) / 2;
            if (is_before(middle, correlation))
                guess = middle + 1;
            else
                high = middle;
        }
        // A thread may be held up between getting its ID and putting it, so look outwards. An ID
        // that comes before the whole ring has been overwritten, as all are if the reader is far
        // behind.
        constexpr uint64_t near = 256;
        const uint64_t reach = guess < begin + near ? near : Size;
        for (uint64_t distance = 0; distance < std::min(reach, end - begin); ++distance) {
            if (guess + distance < end && key_at(guess + distance) == correlation)
                return guess + distance;
            if (guess - begin > distance && key_at(guess - distance - 1) == correlation)
                return guess - distance - 1;
        }
        return {};
    }

    std::atomic<uint64_t> next_ = 0;
    alignas(64) uint64_t last_found_ = 0;
    uint32_t last_missing_ = 0;
    alignas(64) std::array<Slot, Size> slots_{};
};

enum Wanted : uint32_t { wants_kernels = 1, wants_copies = 2, wants_memsets = 4 };

struct Launch {
    keel_id parent = 0;
    uint32_t tid = 0;
    uint32_t wanted = 0;  ///< what was being recorded at the time of the call
    bool has_addresses = false;
};

class Launches {
public:
    void add(uint32_t correlation, const Launch& launch) {
        const uint32_t flags = launch.wanted | (launch.has_addresses ? addresses_flag : 0);
        calls_.put(correlation, {launch.tid << flag_bits | flags, {launch.parent}});
    }
    [[nodiscard]] std::optional<Launch> find(uint32_t correlation) {
        const auto values = calls_.find(correlation);
        if (!values) return {};
        return Launch{values->words[0], values->small >> flag_bits,
                      values->small & (addresses_flag - 1), (values->small & addresses_flag) != 0};
    }

    /// A copy's source and destination.
    Recent<size_t{1} << 15, 2> addresses;

private:
    static constexpr uint32_t addresses_flag = 8;
    static constexpr uint32_t flag_bits = 4;  // Linux's thread IDs have at most 22 bits

    Recent<size_t{1} << 17, 1> calls_;
};

}  // namespace keel::cuda_tracer
