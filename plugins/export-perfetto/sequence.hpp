// The packets of a trace, as one sequence in the order of time.
//
// Each packet gives its time as the distance from the one before, which takes a byte or two and
// often repeats. So a slice's end waits here until its time has come. Perfetto keeps the file's
// order among equal times, and an end is written before a begin of the same time, so a slice that
// follows another is never taken for its child.
#pragma once

#include <map>
#include <queue>

#include "compressed_file.hpp"
#include "message.hpp"
#include "proto.hpp"

namespace keel::perfetto {

/// `fill(Message&)` adds the packet's content.
template <class Fill>
void write_packet_of(uint32_t sequence_id, CompressedFile& out, Fill fill) {
    {
        Message file(out.packets());
        Message packet(file, trace::packet);
        packet.add_varint(trace_packet::sequence_id, sequence_id);
        fill(packet);
    }
    out.drain();
}

class Sequence {
public:
    explicit Sequence(CompressedFile& file) : file_(file) {}

    /// Whether clear_state was called, as it must be before the first event.
    [[nodiscard]] bool started() const { return default_track_ != 0; }

    /// Has the reader forget all interned texts. Events on `default_track` need not name it.
    void clear_state(uint64_t default_track, uint64_t time_ns) {
        default_track_ = default_track;
        latest_ns_ = time_ns;
        write_packet([&](Message& packet) {
            packet.add_varint(trace_packet::sequence_flags, trace_packet::state_cleared);
            add_defaults(packet);
            add_clocks(packet);
        });
    }

    /// A packet with no time. `fill(Message&)` adds its content.
    template <class Fill>
    void write_packet(Fill fill) {
        write_packet_of(id, file_, fill);
    }

    /// Starts an event's packet, and returns where the caller may put `room_bytes` of further
    /// fields of the TrackEvent. The caller gives their end to close_event.
    [[gnu::always_inline]] char* open_event(track_event::Type type, uint64_t track,
                                            size_t room_bytes) {
        base::Text& out = file_.packets();
        const bool names_track = track != default_track_;
        packet_at_ = out.size();
        char* at = out.room(room_bytes + 2 * most_field_bytes) + short_head_bytes;
        at = put_number(at, track_event::type, type);
        return names_track ? put_number(at, track_event::track_uuid, track) : at;
    }

    /// For fields of any size: `fill(Message&)` adds them at `at`. Returns as open_event does.
    template <class Fill>
    char* add_fields(const char* at, size_t room_bytes, Fill fill) {
        base::Text& out = file_.packets();
        out.grown_to(at);
        Message event(out);
        fill(event);
        return out.room(room_bytes + most_field_bytes);
    }

    /// `interned` is an InternedData message.
    [[gnu::always_inline]] void close_event(char* at, uint64_t time_ns,
                                            std::string_view interned = {}) {
        base::Text& out = file_.packets();
        char* packet = out.data() + packet_at_;
        const auto event_bytes = static_cast<size_t>(at - packet) - short_head_bytes;
        at = put_number(at, trace_packet::timestamp, time_ns - std::exchange(latest_ns_, time_ns));
        out.grown_to(at);
        const auto packet_bytes = static_cast<size_t>(at - packet) - tag_and_length_bytes;
        if (packet_bytes < varint_continues && interned.empty()) [[likely]]
            put_head(packet, packet_bytes, event_bytes % varint_continues);
        else
            close_long_event(event_bytes, interned);
        file_.drain();
    }

    [[gnu::always_inline]] void end_slice_later(uint64_t track, uint64_t time_ns) {
        if (next_end_.track == 0 && later_ends_.empty())
            next_end_ = {time_ns, track};
        else
            add_to_others({time_ns, track});
    }

    /// An arrow that arrives at the end of a slice.
    void end_arrow_later(uint64_t track, uint64_t time_ns, uint64_t arrow) {
        arrows_.emplace(End{time_ns, track}, arrow);
    }

    /// Writes the ends that are due at `time_ns` or before.
    [[gnu::always_inline]] void end_slices_until(uint64_t time_ns) {
        if (next_end_.track != 0) {
            if (next_end_.time_ns > time_ns) return;
            write_end(next_end_);
            next_end_.track = 0;
        }
        if (!later_ends_.empty()) end_others_until(time_ns);
    }

private:
    static constexpr uint32_t id = 1;
    /// What precedes a packet's content, and what put_head writes, if each length takes one byte.
    static constexpr size_t tag_and_length_bytes = 2;
    static constexpr size_t short_head_bytes = 6;

    struct End {
        uint64_t time_ns;
        uint64_t track;
        auto operator<=>(const End&) const = default;
    };

    /// The start of a packet, up to the content of its TrackEvent.
    [[gnu::always_inline]] static char* put_head(char* at, size_t packet_bytes,
                                                 size_t event_bytes) {
        at = put_varint(put_tag(at, trace::packet, Wire::length_delimited), packet_bytes);
        at = put_number(at, trace_packet::sequence_id, id);
        return put_varint(put_tag(at, trace_packet::track_event, Wire::length_delimited),
                          event_bytes);
    }

    /// Moves the content down, to make room for lengths of several bytes.
    [[gnu::noinline]] void close_long_event(size_t event_bytes, std::string_view interned) {
        base::Text& out = file_.packets();
        if (!interned.empty()) Message(out).add_encoded(trace_packet::interned_data, interned);
        const auto more_for = [](size_t length) {
            return static_cast<size_t>(protozero::length_of_varint(length) - 1);
        };
        const size_t packet_bytes =
            out.size() - packet_at_ - tag_and_length_bytes + more_for(event_bytes);
        const size_t more = more_for(event_bytes) + more_for(packet_bytes);
        const char* end = out.room(more);
        char* event = out.data() + packet_at_ + short_head_bytes;
        std::memmove(event + more, event, static_cast<size_t>(end - event));
        put_head(out.data() + packet_at_, packet_bytes, event_bytes);
        out.grown_to(end + more);
    }

    [[gnu::always_inline]] void write_end(End end) {
        char* at = open_event(track_event::slice_end, end.track, 0);
        close_event(arrows_.empty() ? at : put_arrows(at, end), end.time_ns);
    }

    [[gnu::noinline]] char* put_arrows(const char* at, End end) {
        return add_fields(at, 0, [&](Message& event) {
            while (const auto arrow = arrows_.extract(end))
                event.add_fixed64(track_event::terminating_flow_ids, arrow.mapped());
        });
    }

    [[gnu::noinline]] void add_to_others(End end) {
        if (next_end_.track == 0 && end <= later_ends_.top()) {
            next_end_ = end;
            return;
        }
        if (next_end_.track != 0 && end < next_end_) std::swap(end, next_end_);
        later_ends_.push(end);
    }

    [[gnu::noinline]] void end_others_until(uint64_t time_ns) {
        for (; !later_ends_.empty() && later_ends_.top().time_ns <= time_ns; later_ends_.pop())
            write_end(later_ends_.top());
    }

    void add_defaults(Message& packet) const {
        Message defaults(packet, trace_packet::defaults);
        defaults.add_varint(packet_defaults::timestamp_clock_id, clock::first_private);
        Message(defaults, packet_defaults::track_event)
            .add_varint(track_event_defaults::track_uuid, default_track_);
    }

    /// Sets our clock, whose timestamps are distances, to the same time as the trace's.
    void add_clocks(Message& packet) const {
        Message snapshot(packet, trace_packet::clock_snapshot);
        snapshot.add_pair(clock_snapshot::clocks, clock::id, clock::boottime, clock::timestamp,
                          latest_ns_);
        Message ours(snapshot, clock_snapshot::clocks);
        ours.add_varint(clock::id, clock::first_private);
        ours.add_varint(clock::timestamp, latest_ns_);
        ours.add_varint(clock::is_incremental, 1);
    }

    CompressedFile& file_;
    uint64_t default_track_ = 0;
    uint64_t latest_ns_ = 0;
    size_t packet_at_ = 0;  // where the open event starts in file_.packets()
    // Most slices end before the next begins, and never enter the heap. If next_end_ has a track,
    // it is the earliest of all.
    End next_end_{};
    std::priority_queue<End, std::vector<End>, std::greater<>> later_ends_;
    std::multimap<End, uint64_t> arrows_;
};

}  // namespace keel::perfetto
