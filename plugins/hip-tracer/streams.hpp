// The program's streams, by handle. HIP has no numbers for them, and asking it for a stream's
// device would change what hipGetLastError returns.
#pragma once

#include <keel/ext/hsa_streams.h>

#include <atomic>
#include <mutex>
#include <vector>

namespace keel::hip {

/// Finding takes no lock. Entries are only added or overwritten, and a table that was outgrown is
/// kept, since a reader may be in it. HIP reuses handles, so it grows only with the streams alive.
class Streams {
public:
    /// From 1, in the order of creation; 0 is the null stream.
    uint64_t new_number() { return last_number_.fetch_add(1, std::memory_order_relaxed) + 1; }

    /// A `stream` of 0 if the handle is not known.
    [[nodiscard]] keel_hsa_stream find(uint64_t handle) const {
        Table* table = table_.load(std::memory_order_acquire);
        if (table == nullptr) return {};
        const Entry& entry = entry_for(*table, handle);
        if (entry.handle.load(std::memory_order_acquire) != handle) return {};
        const uint64_t packed = entry.packed.load(std::memory_order_relaxed);
        return {packed >> device_bits, packed & ((1 << device_bits) - 1)};
    }

    /// Slow. `handle` is not 0.
    void set(uint64_t handle, keel_hsa_stream stream) {
        const std::lock_guard lock(mutex_);
        if (table_ == nullptr || 2 * used_ >= table_.load()->size()) grow();
        Entry& entry = entry_for(*table_, handle);
        entry.packed = stream.stream << device_bits | stream.device;
        if (entry.handle.exchange(handle) == 0) ++used_;
    }

private:
    static constexpr unsigned device_bits = 16;

    struct Entry {
        std::atomic<uint64_t> handle;
        std::atomic<uint64_t> packed;
    };
    using Table = std::vector<Entry>;

    /// The handle's entry, or the free one where it belongs.
    static Entry& entry_for(Table& table, uint64_t handle) {
        for (size_t index = handle * 0x9e3779b97f4a7c15 >> 32;; ++index) {
            Entry& entry = table[index & (table.size() - 1)];
            const uint64_t found = entry.handle.load(std::memory_order_acquire);
            if (found == handle || found == 0) return entry;
        }
    }

    void grow() {
        const Table* old = table_;
        auto* table = new Table(old != nullptr ? 2 * old->size() : 64);
        for (size_t i = 0; old != nullptr && i < old->size(); ++i) {
            const Entry& from = (*old)[i];
            if (from.handle == 0) continue;
            Entry& to = entry_for(*table, from.handle);
            to.packed = from.packed.load();
            to.handle = from.handle.load();
        }
        table_ = table;
    }

    std::atomic<Table*> table_ = nullptr;
    std::atomic<uint64_t> last_number_ = 0;
    std::mutex mutex_;
    size_t used_ = 0;
};

}  // namespace keel::hip
