// A thread's recording state: its place in its chunk, its open spans and its IDs.
#pragma once

#include <keel/ext/contexts.h>

#include <array>
#include <atomic>
#include <format/records.hpp>
#include <memory>
#include <string>
#include <vector>

#include "call_stacks.hpp"
#include "clock.hpp"
#include "pool.hpp"
#include "subscribers.hpp"

namespace keel::runtime {

class Ring;
class Trace;

class ExternalIds {
public:
    void push(uint64_t id) { ids_.push_back(id); }
    [[nodiscard]] uint64_t top() const { return ids_.empty() ? 0 : ids_.back(); }
    uint64_t pop() {
        const uint64_t id = top();
        if (!ids_.empty()) ids_.pop_back();
        return id;
    }

private:
    std::vector<uint64_t> ids_;
};

/// What the fast path never touches.
struct ColdState {
    uint32_t tid = 0;
    bool never_block = false;
    bool is_producer = false;      ///< counted by the background thread
    bool name_given = false;       ///< by a plugin, so the kernel's no longer matters
    bool has_lost_events = false;  ///< since its last record
    int exit_rounds = 0;
    std::string name;  ///< as the trace has it; guarded by Process::threads_mutex
    ExternalIds trace_ids;
    std::array<ExternalIds, KEEL_MAX_CONTEXTS> subscriber_ids;
    std::array<Ring*, KEEL_MAX_CONTEXTS> rings{};
    SubscribedSpans subscribed_spans;
    std::unique_ptr<uint64_t[]> deep_spans;
    std::unique_ptr<StackScratch> stack_scratch;
    CallStacks* call_stacks = nullptr;  ///< the process's, once the thread has its scratch
};

/// All zero is a valid state, in which every fast path fails: that of a thread that has not
/// recorded yet, and of a forked child.
struct Thread {
    static constexpr uint32_t max_depth = 16000;
    static constexpr uint32_t muted = UINT32_MAX;
    /// Marks on an entry of `spans`. Either makes it differ from its ID, and so end slowly.
    static constexpr uint64_t untraced_mark = uint64_t{1} << 63;
    static constexpr uint64_t subscribed_mark = uint64_t{1} << 62;
    static constexpr keel_id id_of(uint64_t span) {
        return span & ~(untraced_mark | subscribed_mark);
    }

    uint64_t* cursor;
    uint64_t* fast_limit;  ///< below it, a record of the fast path fits and needs no state record
    format::ChunkHeader* chunk;
    uint64_t last_ticks;
    keel_id next_traced_id;  ///< what a reader infers for the next begin or instant
    uint32_t fast_sinks;     ///< trace_bit, or while the thread is muted no enable word at all
    uint32_t depth;
    uint32_t stated_depth;  ///< spans below it began before the last state record
    uint32_t span_room;     ///< the depth at which `spans` is full
    uint64_t* spans;        ///< `first_spans`, until they are too few

    Slot* slot;
    Trace* trace;
    uint64_t* chunk_end;
    keel_id traced_id_limit;
    keel_id next_other_id;
    keel_id other_id_limit;
    bool must_restate;
    ColdState* cold_state;

    std::array<uint64_t, 480> first_spans;  ///< they fill the page

    [[nodiscard]] ColdState& cold() const { return *cold_state; }
    [[nodiscard]] keel_id innermost() const { return depth > 0 ? id_of(spans[depth - 1]) : 0; }
    /// The innermost span below `below` that the trace holds.
    [[nodiscard]] keel_id innermost_traced(uint32_t below) const;
    [[nodiscard]] uint64_t now() const {
        return fast_limit != nullptr ? clock::read_tsc() : clock::ticks();
    }
    /// An ID that no record implies.
    keel_id new_id();
    /// Makes room for one more open span. False if there are as many as there may be.
    bool has_span_room() { return depth < span_room || deepen(); }
    void restate() {
        must_restate = true;
        fast_limit = nullptr;
    }

    /// Makes room for a record of `words` after its header. An end may use room that is held
    /// back from the rest, so that a full buffer does not leave spans open. If there is none,
    /// counts the loss and returns false.
    bool reserve(size_t words, bool is_end);
    /// Starts the record that room was made for, and returns where its words go.
    uint64_t* start_record(format::Op op, size_t words, uint32_t schema, uint64_t ticks);
    /// The cache lines ahead may be in the cache of the background thread's core, which read them
    /// last.
    static void prefetch_after(const uint64_t* word) {
        constexpr size_t words_ahead = 64;
        __builtin_prefetch(word + words_ahead, 1);
    }
    void commit(uint64_t* record_end) {
        cursor = record_end;
        prefetch_after(record_end);
        const auto used = reinterpret_cast<char*>(record_end) - reinterpret_cast<char*>(chunk + 1);
        __atomic_store_n(&chunk->used_bytes, static_cast<uint32_t>(used), __ATOMIC_RELEASE);
    }
    /// After a recording call that a signal handler interrupted at any point, and never returned
    /// to.
    void forget_interrupted_call();
    /// Opens the trace if need be. False if there is none.
    bool join_trace();
    /// Tells the background thread that this one produces work for it.
    void become_producer();

private:
    bool deepen();
    bool next_chunk(Extent extent);
};
static_assert(sizeof(Thread) <= 4096);

/// Never null: before the thread's first event it points to zeroes that nothing writes.
extern constinit thread_local Thread* current_thread;

/// At start-up, before the program takes the thread-specific keys that need no allocation.
void prepare_thread_states();
Thread& attach_thread();
inline Thread& this_thread() {
    return current_thread->cold_state != nullptr ? *current_thread : attach_thread();
}
/// In a forked child.
void forget_thread();

bool mute_thread(uint32_t tid, bool muted);
void name_thread(const char* name);
/// Threads are often named after their first event, so their names are read again at the end.
void record_thread_names(Trace& trace);

}  // namespace keel::runtime
