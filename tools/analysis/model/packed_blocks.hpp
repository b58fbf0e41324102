// Long series of small records, at a few bytes each.
#pragma once

#include <algorithm>
#include <array>
#include <base/nearly_sorted.hpp>
#include <bit>
#include <span>

#include "model/block_store.hpp"

namespace keel::analysis {

/// `Record` is made of 64-bit words. Each is stored as its difference from that of the record
/// before, in as many bytes as that needs.
template <class Record>
class PackedBlocks {
public:
    static constexpr size_t block_records = 256;

    struct Block {
        Record first;
        BlockStore::Place place;
        size_t count;
    };

    explicit PackedBlocks(BlockStore& store) : store_(&store) {}

    /// At least one record, and at most `block_records`.
    void add(std::span<const Record> records) {
        std::array<uint8_t, BlockStore::most_block_bytes> bytes;
        uint8_t* out = bytes.data();
        auto last = std::bit_cast<Words>(records.front());
        for (const Record& record : records) {
            const auto words = std::bit_cast<Words>(record);
#pragma GCC unroll 12
            for (size_t i = 0; i < words.size(); ++i) put(out, words[i] - last[i]);
            last = words;
        }
        blocks.push_back({records.front(), store_->add({bytes.data(), out}), records.size()});
    }

    void read(const Block& block, std::vector<Record>& records) const {
        const uint8_t* in = store_->read(block.place);
        records.resize(block.count);
        auto words = std::bit_cast<Words>(block.first);
        for (Record& record : records) {
#pragma GCC unroll 12
            for (uint64_t& word : words) word += get(in);
            record = std::bit_cast<Record>(words);
        }
    }

    [[nodiscard]] BlockStore& store() const { return *store_; }

    std::vector<Block> blocks;

private:
    using Words = std::array<uint64_t, sizeof(Record) / sizeof(uint64_t)>;
    static constexpr size_t most_word_bytes = 10;
    static_assert(block_records * Words().size() * most_word_bytes <= BlockStore::most_block_bytes);

    /// Seven bits to a byte, with the sign in the lowest.
    static void put(uint8_t*& out, uint64_t difference) {
        uint64_t bits =
            difference << 1 ^ static_cast<uint64_t>(static_cast<int64_t>(difference) >> 63);
        for (; bits >= 0x80; bits >>= 7) *out++ = static_cast<uint8_t>(bits | 0x80);
        *out++ = static_cast<uint8_t>(bits);
    }

    static uint64_t get(const uint8_t*& in) {
        uint64_t bits = *in & 0x7f;
        for (int shift = 7; *in++ >= 0x80; shift += 7) bits |= uint64_t{*in & 0x7fU} << shift;
        return bits >> 1 ^ (0 - (bits & 1));
    }

    BlockStore* store_;
};

/// Takes records in any order, and gives them back by `begin_ns`. It is quickest if they come
/// nearly in order, since only the blocks that overlap in time are open at once.
template <class Record>
class SortedLog {
public:
    explicit SortedLog(BlockStore& store) : packed_(store) {}

    /// The caller fills it in, which is quicker than to copy a record that was just written.
    Record& add() {
        if (batch_.size() == batch_records) [[unlikely]]
            pack_batch();
        return batch_.emplace_back();
    }

    template <class Visit>
    void drain(Visit visit) {
        if (packed_.blocks.empty()) {
            base::sort_nearly_sorted(batch_, is_earlier);
            return static_cast<void>(std::ranges::for_each(batch_, visit));
        }
        pack_batch();
        auto& blocks = packed_.blocks;
        std::ranges::stable_sort(blocks, is_earlier, &Packed::Block::first);
        std::vector<OpenBlock> open;  // a heap, with the earliest on top
        for (auto next = blocks.begin(); next != blocks.end() || !open.empty();) {
            if (open.empty() ||
                (next != blocks.end() && !is_earlier(open.front().record(), next->first))) {
                packed_.read(*next++, open.emplace_back().records);
            } else {
                std::ranges::pop_heap(open, std::greater(), &OpenBlock::begin_ns);
                const uint64_t limit_ns =
                    std::min(open.size() > 1 ? open.front().begin_ns() : UINT64_MAX,
                             next != blocks.end() ? next->first.begin_ns : UINT64_MAX);
                if (!open.back().visit_until(limit_ns, visit)) open.pop_back();
            }
            std::ranges::push_heap(open, std::greater(), &OpenBlock::begin_ns);
        }
    }

private:
    using Packed = PackedBlocks<Record>;
    static constexpr size_t batch_records = 64 * Packed::block_records;
    static constexpr auto is_earlier = [](const Record& a, const Record& b) {
        return a.begin_ns < b.begin_ns;
    };

    struct OpenBlock {
        std::vector<Record> records;
        size_t next = 0;

        [[nodiscard]] const Record& record() const { return records[next]; }
        [[nodiscard]] uint64_t begin_ns() const { return record().begin_ns; }
        /// Returns whether any records are left.
        template <class Visit>
        bool visit_until(uint64_t limit_ns, Visit& visit) {
            while (next < records.size() && begin_ns() <= limit_ns) visit(records[next++]);
            return next < records.size();
        }
    };

    void pack_batch() {
        base::sort_nearly_sorted(batch_, is_earlier);
        for (size_t at = 0; at < batch_.size(); at += Packed::block_records)
            packed_.add(
                std::span(batch_).subspan(at, std::min(Packed::block_records, batch_.size() - at)));
        batch_.clear();
    }

    std::vector<Record> batch_;
    Packed packed_;
};

}  // namespace keel::analysis
