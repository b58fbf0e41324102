// The starts that wait for their ends. The driver leaves many starts without one, so the table has
// a fixed size and forgets its oldest entries.
#pragma once

#include <keel/schema.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "line.hpp"

namespace keel::kfd {

/// What a start and its end have in common.
struct PairKey {
    LineKind start = LineKind::unknown;
    uint32_t pid = 0;
    uint32_t from = 0;  ///< the GPU, for a fault or an eviction
    uint32_t to = 0;
    uint64_t page = 0;
    uint64_t pages = 0;

    bool operator==(const PairKey&) const = default;
};

/// What only the start knows.
struct Started {
    keel_id id = 0;  ///< 0 if the trace did not want it
    uint64_t ns = 0;
    uint32_t prefetch = 0;
    uint32_t preferred = 0;
    uint32_t trigger = 0;
    uint32_t retries = 0;
    bool write = false;
};

/// A set-associative table. A key may be in it several times, since evictions nest.
class PendingStarts {
public:
    static constexpr size_t ways = 8;
    static constexpr size_t set_bits = 7;
    static constexpr size_t capacity = ways << set_bits;

    void push(const PairKey& key, const Started& started) {
        Set& set = set_of(key);
        if (set.count == ways) remove(set, set.entries.data());
        set.entries[set.count++] = {key, started};
    }

    /// The latest start with this key, or null. Valid until the table changes.
    Started* find(const PairKey& key) {
        Entry* entry = latest(set_of(key), key);
        return entry != nullptr ? &entry->started : nullptr;
    }

    /// Removes and returns the latest start with this key.
    std::optional<Started> pop(const PairKey& key) {
        Set& set = set_of(key);
        Entry* entry = latest(set, key);
        if (entry == nullptr) return std::nullopt;
        const Started started = entry->started;
        remove(set, entry);
        return started;
    }

private:
    struct Entry {
        PairKey key;
        Started started;
    };
    struct Set {
        size_t count = 0;
        std::array<Entry, ways> entries;  // oldest first
    };

    Set& set_of(const PairKey& key) {
        constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
        const uint64_t owner = uint64_t{key.pid} << 32 | (key.from << 16 ^ key.to);
        return sets_[((owner * golden_ratio + key.page) * golden_ratio) >> (64 - set_bits)];
    }
    static Entry* latest(Set& set, const PairKey& key) {
        for (size_t i = set.count; i-- > 0;)
            if (set.entries[i].key == key) return &set.entries[i];
        return nullptr;
    }
    static void remove(Set& set, Entry* entry) {
        std::copy(entry + 1, set.entries.data() + set.count--, entry);
    }

    std::array<Set, size_t{1} << set_bits> sets_;
};

}  // namespace keel::kfd
