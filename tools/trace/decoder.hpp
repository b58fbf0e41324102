// From one process's records to whole events: IDs and parents worked out, begins paired with ends.
#pragma once

#include "clock.hpp"
#include "pieces.hpp"
#include "time_check.hpp"

namespace keel::trace {

using format::StoredEvent;
/// `event.schema` and `event.type` are set; its values and name are not. Returns false to stop.
using StoredVisitor = std::function<bool(StoredEvent&)>;

class Decoder {
public:
    /// For the spans that wait for their ends: over a million of them.
    static constexpr size_t most_held_bytes = 256 << 20;

    Decoder(const ProcessFiles& files, uint32_t process, uint64_t shift_ns,
            const StoredVisitor& visit, const Cut& cut = {}, const Announcements& announce = {});

    /// Has the times that plugins state pass through `times`, which must outlive this.
    void check_times_with(TimeCheck* times) { times_ = times; }

    /// Each returns false once the visitor has asked to stop.
    bool add_descriptions();
    bool add(const Piece& piece);
    /// Passes on the spans that never ended.
    bool finish();

    [[nodiscard]] uint64_t open_spans() const { return open_spans_; }
    /// Records that were malformed or had no schema.
    [[nodiscard]] uint64_t unreadable() const { return unreadable_; }
    /// Whether spans were passed on as open because they took more than `most_held_bytes`.
    [[nodiscard]] bool overflowed() const { return overflowed_; }
    /// Where a thread's IDs skip. If events were lost, that is where.
    [[nodiscard]] const std::vector<Stretch>& skips() const { return skips_; }
    [[nodiscard]] bool calibrated() const { return clock_.calibrated(); }

private:
    using Words = std::span<const uint64_t>;

    struct OpenSpan {
        // Not zeroed: start_event sets it all, and zeroing first would double the time to decode.
        OpenSpan() {}  // NOLINT
        StoredEvent stored;
        size_t first_word;  ///< of its begin values, in Thread::words
        uint64_t nested_ns;
    };
    struct Thread {
        uint32_t tid = 0;
        uint64_t ticks = 0;
        keel_id next_id = 0;      ///< 0 until a state record
        keel_id expected_id = 0;  ///< `next_id` at the end of the last chunk
        bool is_main = false;
        bool owes_outermost = false;  ///< its one span is to be announced if another begins
        uint64_t external_id = 0;
        /// The innermost span as last stated, and how many entries `spans` had then. If chunks
        /// were lost, that span may not be among them.
        keel_id stated_id = 0;
        size_t stated_depth = 0;
        std::vector<OpenSpan> spans;
        std::vector<uint64_t> words;

        [[nodiscard]] keel_id innermost() const {
            return spans.size() > stated_depth ? spans.back().stored.event.id : stated_id;
        }
        [[nodiscard]] size_t held_bytes() const {
            return spans.capacity() * sizeof(OpenSpan) + words.capacity() * sizeof(uint64_t);
        }
    };
    /// One half of an async span, waiting for the other.
    struct AsyncHalf {
        keel_event event;
        format::Emit emit;
        std::vector<uint64_t> words;
        uint64_t recorded_ns;

        [[nodiscard]] size_t held_bytes() const {
            return sizeof(AsyncHalf) + words.size() * sizeof(uint64_t);
        }
    };

    bool add_record(Thread& thread, uint64_t header, Words words);
    void start_event(keel_event& event, const Thread& thread, const Schema& schema, keel_id id,
                     keel_id parent, keel_id enclosing);
    void announce(StoredEvent& stored, Words words);
    void announce_outermost(Thread& thread);
    void end_span(Thread& thread, uint32_t schema, Words end_words, bool has_values);
    void note_skip(const Thread& thread, const format::State& state);
    void make_room();
    void restate(Thread& thread, keel_id innermost);
    void drop_spans_after(Thread& thread, keel_id id, uint32_t flags = 0);
    bool add_emit(Thread& thread, const Schema& schema, Words words);
    void join(const AsyncHalf& begin, const AsyncHalf& end);
    void pass_on_open(keel_event event, Words words);
    void pass_on(StoredEvent& stored) { going_ = going_ && visit_(stored); }

    const ProcessFiles& files_;
    uint32_t process_;
    Clock clock_;
    const StoredVisitor& visit_;
    uint64_t from_ns_;  // the window that self times are clipped to
    uint64_t to_ns_;
    Announcements announce_;
    TimeCheck* times_ = nullptr;
    std::vector<Stretch> skips_;
    StoredEvent instant_{{}, format::Part::all, {}, {}};
    StoredEvent emitted_{};
    bool going_ = true;
    uint64_t open_spans_ = 0;
    uint64_t unreadable_ = 0;
    size_t held_bytes_ = 0;
    bool overflowed_ = false;
    std::map<uint32_t, Thread> threads_;
    std::unordered_map<keel_id, AsyncHalf> halves_;
};

}  // namespace keel::trace
