// Counts and durations by kind, name and code address.
//
// The figures are in the Arena's lasting memory, where they outlive a kill. What leads to them is
// one ordinary mapping of a fixed size. All zeros is its empty state, so only pages in use take
// memory, and a forked child starts afresh when they are wiped. Any thread may call any function;
// none locks or makes a system call, except when the Arena needs another block.
#pragma once

#include <keel/event.h>
#include <sys/types.h>

#include <span>
#include <string>

#include "arena.hpp"

namespace keel::statistics {

class Tallies {
public:
    /// The row of an event that there was no memory to count.
    static constexpr uint32_t no_row = INT32_MAX;

    Tallies(const keel_process_service& process, uint32_t most_names);

    /// Sets the time from which rows date their first event. It also makes the first block, so that
    /// a process which counted nothing can be told from one whose figures are gone.
    void set_origin(uint64_t origin_ns);

    /// Counts the event, and returns its row.
    uint32_t count(const keel_event& event);
    void add_duration(uint32_t row, uint32_t tid, uint64_t begin_ns, uint64_t end_ns);

    /// The END of an async span need not repeat its name or its begin, so these are kept for it.
    void keep_open(const keel_event& begin, uint32_t row);
    void close(const keel_event& end);

    /// As saved_file.hpp describes it.
    [[nodiscard]] std::string text() const;
    /// Whether an event went uncounted for want of memory.
    [[nodiscard]] bool exhausted() const { return header_->arena.exhausted(); }
    /// For a forked child, where the kernel has not wiped the mapping.
    void forget_parent();

private:
    using Label = saved::Label<Word>;
    using Totals = saved::Totals<Word>;
    using Buckets = saved::Buckets<Word>;

    struct Header {
        Word names;
        std::atomic<uint32_t> labels;
        std::atomic<bool> unwiped;  ///< set before the first fork and again after each
        Arena arena;
    };
    /// Threads that meet at a barrier all end one kind of span at once. So each row has several of
    /// these, and threads with consecutive IDs write to different records.
    struct Shard {
        std::atomic<Totals*> totals;
        std::atomic<Buckets*> groups[saved::bucket_count / saved::buckets_per_record];
    };
    struct OpenSpan {
        Word id;
        uint64_t begin_ns;
        uint32_t row;
    };
    /// What a new row is to be called.
    struct Title {
        uint64_t key;
        const char* kind;
        const char* name;
        uint64_t code;
        uint64_t first_ns;
    };

    static constexpr uint32_t shard_count = 16;
    static constexpr uint32_t open_bits = 16;
    /// An open span is in one of this many slots, from where its ID points.
    static constexpr uint32_t open_reach = 64;

    // These change no figure if the Arena has no room, so that they can be tried again. They are
    // not inlined, which keeps their frames off the stack while it grows.
    uint32_t try_to_count(const keel_event& event);
    bool try_to_add(uint32_t row, uint32_t tid, uint64_t ns);

    /// The last row, which no key leads to, if the table has `most` names and this is a new one.
    /// It is no_row if the Arena has no room for the name.
    uint32_t find(const Title& title, uint64_t most);
    /// The label that the row has afterwards, which another thread may have given it first.
    const Label* add_label(uint32_t row, const Title& title);
    /// The record that `link` leads to, made if there is none. Null if the Arena has no room.
    template <class Record>
    Record* record_at(std::atomic<Record*>& link, saved::RecordType type, uint32_t row,
                      uint32_t group = 0);
    [[nodiscard]] Shard& shard(uint32_t row, uint32_t tid) const {
        return shards_[size_t{row} * shard_count + tid % shard_count];
    }
    [[nodiscard]] std::span<OpenSpan> slots_for(keel_id id) const;
    void append_row(std::string& text, uint32_t row, uint64_t origin_ns) const;

    const keel_process_service& process_;
    uint32_t most_names_;
    uint32_t last_row_;
    size_t bytes_;
    Header* header_;
    std::atomic<const Label*>* labels_;
    Shard* shards_;
    OpenSpan* open_;
};

}  // namespace keel::statistics
