// What a plugin remembers from one call of the program's to another, on any thread.
#pragma once

#include <sys/mman.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <optional>
#include <type_traits>

namespace keel::support {

/// Values by a 64-bit key, such as an address or a handle. No function takes a lock, so it is safe
/// across a fork too. The two highest keys are never found. A key may be added several times.
///
/// A key lives in one of a few slots, in the first table that had one free. When none has, a table
/// eight times as large is mapped, and kept for good. A thread owns a slot while it is `busy`.
template <class Value>
class SharedMap {
    static_assert(std::is_trivially_copyable_v<Value>);

public:
    /// False if there is no memory.
    bool add(uint64_t key, const Value& value) {
        for (unsigned level = 0; level < level_count && ~key > busy; ++level) {
            Slot* table = tables_[level].load(std::memory_order_acquire);
            if (table == nullptr && (table = make_table(level)) == nullptr) return false;
            if (Slot* slot = claim(table + home_of(key, level), empty)) {
                slot->value = value;
                slot->tag.store(~key, std::memory_order_release);
                return true;
            }
        }
        return false;
    }

    /// Removes one value of this key. Of threads that race for it, one gets it.
    std::optional<Value> take(uint64_t key) {
        Slot* slot = search(key, claim);
        if (slot == nullptr) return {};
        const Value value = slot->value;
        slot->tag.store(empty, std::memory_order_release);
        return value;
    }

    /// Only for a key that no thread takes meanwhile.
    [[nodiscard]] const Value* find(uint64_t key) const {
        const Slot* slot = search(key, [](Slot* home, uint64_t tag) -> Slot* {
            for (Slot* each = home; each != home + probe_count; ++each)
                if (each->tag.load(std::memory_order_acquire) == tag) return each;
            return nullptr;
        });
        return slot != nullptr ? &slot->value : nullptr;
    }

    /// Adds in place of whatever the key had.
    bool replace(uint64_t key, const Value& value) {
        while (take(key)) continue;
        return add(key, value);
    }

private:
    static constexpr unsigned level_count = 6;
    static constexpr size_t probe_count = 8;
    static constexpr uint64_t empty = 0;
    static constexpr uint64_t busy = 1;

    struct Slot {
        std::atomic<uint64_t> tag;  ///< `empty`, `busy`, or the key's complement
        Value value;
    };

    static constexpr unsigned bits_of(unsigned level) { return 9 + 3 * level; }
    /// The golden ratio spreads a sequence of numbers or addresses evenly.
    static size_t home_of(uint64_t key, unsigned level) {
        return key * 0x9e3779b97f4a7c15 >> (64 - bits_of(level));
    }

    static Slot* claim(Slot* home, uint64_t tag) {
        for (Slot* slot = home; slot != home + probe_count; ++slot)
            if (uint64_t seen = slot->tag.load(std::memory_order_relaxed);
                seen == tag && slot->tag.compare_exchange_strong(seen, busy))
                return slot;
        return nullptr;
    }

    template <class Look>
    Slot* search(uint64_t key, Look look) const {
        for (unsigned level = 0; level < level_count && ~key > busy; ++level) {
            Slot* table = tables_[level].load(std::memory_order_acquire);
            if (table == nullptr) break;
            if (Slot* slot = look(table + home_of(key, level), ~key)) return slot;
        }
        return nullptr;
    }

    [[gnu::cold]] Slot* make_table(unsigned level) {
        const int program_errno = errno;
        const size_t bytes = ((size_t{1} << bits_of(level)) + probe_count) * sizeof(Slot);
        void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (Slot* none = nullptr; memory != MAP_FAILED && !tables_[level].compare_exchange_strong(
                                                              none, static_cast<Slot*>(memory)))
            munmap(memory, bytes);
        errno = program_errno;
        return tables_[level];
    }

    std::atomic<Slot*> tables_[level_count]{};
};

}  // namespace keel::support
