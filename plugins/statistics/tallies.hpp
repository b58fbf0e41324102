// Counts and durations by kind, name and code address, in one mapping of a fixed size.
//
// All zeros is the empty state, so only pages in use take memory, and a forked child starts afresh
// when they are wiped. Any thread may call any function; none locks, allocates or waits.
#pragma once

#include <keel/event.h>

#include <atomic>
#include <span>
#include <string>
#include <support/statistics_file.hpp>

namespace keel::statistics {

class Tallies {
public:
    explicit Tallies(uint32_t most_names);

    /// Counts the event, and returns its row.
    uint32_t count(const keel_event& event);
    void add_duration(uint32_t row, uint32_t tid, uint64_t begin_ns, uint64_t end_ns);

    /// The END of an async span need not repeat its name or its begin, so these are kept for it.
    void keep_open(const keel_event& begin, uint32_t row);
    void close(const keel_event& end);

    /// As support/statistics_file.hpp describes it.
    [[nodiscard]] std::string text(uint64_t origin_ns) const;
    /// For a process with one thread.
    void clear();

private:
    using Word = std::atomic<uint64_t>;

    struct Header {
        Word names;
        Word untimed;
    };
    struct Label {
        /// Set last. A row counts from when its key is claimed, and is shown from when this is set.
        std::atomic<const char*> kind;
        uint64_t code;
        uint64_t first_ns;
        char name[1000];
    };
    /// Threads that meet at a barrier all end one kind of span at once. So each row has several of
    /// these, and threads with consecutive IDs write to different ones.
    struct alignas(64) Shard {
        Word count;
        Word total_ns;
        Word inverse_min_ns;
        Word max_ns;
        Word buckets[support::statistics::bucket_count];
    };
    struct OpenSpan {
        Word id;
        uint64_t begin_ns;
        uint32_t row;
    };

    static constexpr uint32_t shard_count = 16;
    static constexpr uint32_t open_bits = 16;
    /// An open span is in one of this many slots, from where its ID points.
    static constexpr uint32_t open_reach = 64;

    /// The last row, which no key leads to, if the table has `most` names and this is a new one.
    uint32_t find(uint64_t key, uint64_t most, const keel_event& event, const char* name,
                  uint64_t code);
    [[nodiscard]] Shard& shard(uint32_t row, uint32_t tid) const {
        return shards_[size_t{row} * shard_count + tid % shard_count];
    }
    [[nodiscard]] std::span<OpenSpan> slots_for(keel_id id) const;
    void append_row(std::string& text, uint32_t row, uint64_t origin_ns) const;

    uint32_t most_names_;
    uint32_t last_row_;
    size_t bytes_;
    Shard* shards_;
    Header* header_;
    Word* keys_;
    Label* labels_;
    OpenSpan* open_;
};

}  // namespace keel::statistics
