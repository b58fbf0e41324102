// A long series of records in which any can be found again by a key that never falls.
#pragma once

#include <utility>

#include "model/packed_blocks.hpp"

namespace keel::analysis {

struct LogCursor {
    size_t block = SIZE_MAX;  ///< the tail counts as the last
    size_t index = 0;
};

/// It starts with a record of zeros, so a search always finds one. A record that a function returns
/// is valid until the next call, and a cursor until the log is changed.
template <class Record, size_t unpacked_blocks = 2>
class PackedLog {
public:
    /// So many of the latest records can still be changed.
    static constexpr size_t kept_records = 8;

    explicit PackedLog(BlockStore& store) : packed(store), tail{Record{}} {}

    /// The caller fills it in.
    Record& add() {
        if (tail.size() == Packed::block_records + kept_records) [[unlikely]]
            pack(Packed::block_records);
        return tail.emplace_back();
    }
    /// Frees what it can, for a log that is kept beside thousands of others.
    void close() {
        while (tail.size() > 1) pack(std::min(tail.size() - 1, Packed::block_records));
        tail.shrink_to_fit();
        packed.blocks.shrink_to_fit();
        unpacked_ = {};
    }
    [[nodiscard]] bool is_empty() const { return packed.blocks.empty() && tail.size() == 1; }

    const Record& at(const LogCursor& cursor) { return records_of(cursor.block)[cursor.index]; }

    /// The last record whose key is at most `value`. It is mostly near the one before.
    template <uint64_t Record::* key>
    const Record& seek(LogCursor& cursor, uint64_t value) {
        const auto& blocks = packed.blocks;
        if (cursor.block == SIZE_MAX || first_of(cursor.block).*key > value ||
            (cursor.block < blocks.size() && first_of(cursor.block + 1).*key <= value)) {
            const auto after = std::ranges::upper_bound(
                blocks, value, {},
                [](const typename Packed::Block& block) { return block.first.*key; });
            cursor = {tail.front().*key <= value ? blocks.size()
                                                 : static_cast<size_t>(after - blocks.begin()) - 1};
        }
        const std::vector<Record>& records = records_of(cursor.block);
        constexpr size_t near = 8;
        if (records[cursor.index - std::min(cursor.index, near)].*key > value ||
            (cursor.index + near < records.size() && records[cursor.index + near].*key <= value))
            cursor.index = static_cast<size_t>(std::ranges::upper_bound(records, value, {}, key) -
                                               records.begin()) -
                           1;
        while (records[cursor.index].*key > value) --cursor.index;
        while (cursor.index + 1 < records.size() && records[cursor.index + 1].*key <= value)
            ++cursor.index;
        return records[cursor.index];
    }

    /// The key of the record after the cursor's; the highest there is if it has none.
    template <uint64_t Record::* key>
    uint64_t next_of(const LogCursor& cursor) {
        const std::vector<Record>& records = records_of(cursor.block);
        if (cursor.index + 1 < records.size()) return records[cursor.index + 1].*key;
        return cursor.block < packed.blocks.size() ? first_of(cursor.block + 1).*key : UINT64_MAX;
    }

    /// These move the cursor, and return null at either end.
    const Record* previous(LogCursor& cursor) {
        if (cursor.index == 0) {
            if (cursor.block == 0) return nullptr;
            cursor.index = packed.blocks[--cursor.block].count;
        }
        --cursor.index;
        return &at(cursor);
    }
    const Record* next(LogCursor& cursor) {
        if (cursor.index + 1 < records_of(cursor.block).size())
            ++cursor.index;
        else if (cursor.block < packed.blocks.size())
            cursor = {cursor.block + 1};
        else
            return nullptr;
        return &at(cursor);
    }

    /// The last record after `after_ns` and up to `until_ns` that `fits`, or null.
    template <class Fits>
    const Record* find_last(LogCursor& cursor, uint64_t after_ns, uint64_t until_ns, Fits fits) {
        for (const Record* record = &seek<&Record::begin_ns>(cursor, until_ns);
             record != nullptr && record->begin_ns > after_ns; record = previous(cursor))
            if (fits(*record)) return record;
        return nullptr;
    }

    using Packed = PackedBlocks<Record>;
    Packed packed;
    std::vector<Record> tail;  ///< never empty

private:
    struct Unpacked {
        size_t block = SIZE_MAX;
        std::vector<Record> records;
    };

    [[gnu::noinline]] void pack(size_t count) {
        packed.add(std::span(tail).first(count));
        tail.erase(tail.begin(), tail.begin() + static_cast<ptrdiff_t>(count));
    }

    [[nodiscard]] const Record& first_of(size_t block) const {
        return block < packed.blocks.size() ? packed.blocks[block].first : tail.front();
    }
    const std::vector<Record>& records_of(size_t block) {
        if (block == packed.blocks.size()) return tail;
        Unpacked& slot = unpacked_[block % unpacked_blocks];
        if (std::exchange(slot.block, block) != block) [[unlikely]]
            packed.read(packed.blocks[block], slot.records);
        return slot.records;
    }

    std::array<Unpacked, unpacked_blocks> unpacked_;
};

}  // namespace keel::analysis
