// The SDMA engine. Both of its pointers count bytes and only grow, and no packet straddles the end
// of the ring. The runtime cuts a large copy into many packets; they count as one transfer here.
#include "packet_fields.hpp"
#include "queue.hpp"
#include "timestamps.hpp"

namespace keel::gpusim {
namespace {

/// The opcode, with the sub-opcode above it.
enum Operation {
    nop = 0x000,
    linear_copy = 0x001,
    rectangle_copy = 0x401,
    fence = 0x005,
    trap = 0x006,
    poll = 0x008,
    atomic_add = 0x00a,
    constant_fill = 0x00b,
    timestamp = 0x20d,
    cache_control = 0x111,
};

/// The packets' layouts. Counts and pitches are stored less one.
namespace layout {
constexpr PacketField operation{0, 0, 16};
constexpr WideField address{1};  ///< of a fill, a timestamp, a poll, a fence and an atomic
constexpr PacketField nop_extra_words{0, 16, 14};
constexpr PacketField copy_count{1};
constexpr WideField copy_source{3}, copy_destination{5};
constexpr PacketField fill_pattern{3}, fill_count{4};  ///< the bytes, less one word
constexpr PacketField polls_memory{0, 31, 1}, poll_value{3}, poll_mask{4};
constexpr PacketField fence_value{3};
constexpr WideField addend{3};
constexpr PacketField trap_event{1};

// A rectangle's sizes count elements. Its source and its destination each have a `side`.
constexpr PacketField element_log2_bytes{0, 29, 3}, width{11, 0, 14}, height{11, 16, 14},
    depth{12, 0, 11};
constexpr uint32_t source_side = 1, destination_side = 6;
constexpr WideField side_address{0};
constexpr PacketField side_x{2, 0, 14}, side_row_pitch{3, 13, 19}, side_slice_pitch{4};
}  // namespace layout

/// The packets' lengths in words.
namespace length {
constexpr uint32_t cache_control = 5, linear_copy = 7, rectangle_copy = 13, constant_fill = 5,
                   timestamp = 3, poll = 6, fence = 4, atomic_add = 8, trap = 2;
}  // namespace length

class CopyEngine {
public:
    explicit CopyEngine(Queue& queue) : queue_(queue), timestamper_(queue.gpu) {}

    /// Returns the packet's length in words.
    uint32_t execute(const uint32_t* packet) {
        switch (layout::operation.of(packet)) {
            case nop:
                return 1 + layout::nop_extra_words.of(packet);
            case cache_control:
                return length::cache_control;
            case linear_copy: {
                const uint64_t from = layout::copy_source.of(packet);
                const uint64_t to = layout::copy_destination.of(packet);
                const uint64_t bytes = layout::copy_count.of(packet) + 1;
                extend(from, to, bytes);
                copy_bytes(to, from, bytes);
                return length::linear_copy;
            }
            case rectangle_copy:
                copy_rectangle(packet);
                return length::rectangle_copy;
            case constant_fill: {
                const uint64_t bytes = layout::fill_count.of(packet) + sizeof(uint32_t);
                extend(0, layout::address.of(packet), bytes);
                fill_bytes(layout::address.of(packet), bytes, packet + layout::fill_pattern.word,
                           sizeof(uint32_t));
                return length::constant_fill;
            }
            case timestamp:
                finish_transfer();
                write_timestamp(at<uint64_t>(layout::address.of(packet)));
                return length::timestamp;
            case poll:  // otherwise it polls a register, to flush the host's writes
                if (layout::polls_memory.of(packet) != 0) wait_for_word(packet);
                return length::poll;
            case fence:
                end_submission();
                store(at<uint32_t>(layout::address.of(packet)), layout::fence_value.of(packet));
                return length::fence;
            case atomic_add:
                end_submission();
                __atomic_fetch_add(at<uint64_t>(layout::address.of(packet)),
                                   layout::addend.of(packet), __ATOMIC_ACQ_REL);
                return length::atomic_add;
            case trap:
                raise_event(layout::trap_event.of(packet));
                return length::trap;
            default:
                unsupported("SDMA packet", packet[0]);
        }
    }

private:
    uint64_t clock_ns() {
        if (clock_ns_ == 0) clock_ns_ = next_tick_ns(now_ns());
        return clock_ns_;
    }

    void extend(uint64_t from, uint64_t to, uint64_t bytes) {
        clock_ns();
        if (transfer_.bytes == 0) transfer_ = {from, to, 0};
        transfer_.bytes += bytes;
    }

    void finish_transfer() {
        if (transfer_.bytes == 0) return;
        clock_ns_ = transfer_.record(queue_, CopyUnit::copy_engine, clock_ns_);
        transfer_ = {};
        queue_.wait([&] { return now_ns() >= clock_ns_; }, [&] { return clock_ns_; });
    }

    /// They come in pairs, around a copy, and nobody reads the first before the second is there.
    void write_timestamp(uint64_t* place) {
        if (begin_place_ == nullptr) {
            begin_place_ = place;
            begin_ns_ = clock_ns();
            return;
        }
        const Timestamps times = timestamper_.of_work(begin_ns_, clock_ns());
        store(std::exchange(begin_place_, nullptr), times.begin_ticks);
        store(place, times.end_ticks);
    }

    void end_submission() {
        finish_transfer();
        clock_ns_ = 0;
    }

    void wait_for_word(const uint32_t* packet) {
        const auto ready = [&] {
            return (load(at<uint32_t>(layout::address.of(packet))) &
                    layout::poll_mask.of(packet)) == layout::poll_value.of(packet);
        };
        if (ready()) return;
        end_submission();
        queue_.wait(ready);
    }

    void copy_rectangle(const uint32_t* packet) {
        const uint64_t shift = layout::element_log2_bytes.of(packet);
        const uint64_t row_bytes = (layout::width.of(packet) + 1) << shift;
        const uint64_t rows = layout::height.of(packet) + 1;
        const uint64_t slices = layout::depth.of(packet) + 1;
        const auto row = [&](const uint32_t* side, uint64_t y, uint64_t z) {
            const uint64_t element = layout::side_x.of(side) +
                                     y * (layout::side_row_pitch.of(side) + 1) +
                                     z * (layout::side_slice_pitch.of(side) + 1);
            return layout::side_address.of(side) + (element << shift);
        };
        const uint32_t* from = packet + layout::source_side;
        const uint32_t* to = packet + layout::destination_side;
        extend(row(from, 0, 0), row(to, 0, 0), row_bytes * rows * slices);
        for (uint64_t z = 0; z < slices; ++z)
            for (uint64_t y = 0; y < rows; ++y)
                copy_bytes(row(to, y, z), row(from, y, z), row_bytes);
    }

    Queue& queue_;
    Timestamper timestamper_;
    uint64_t* begin_place_ = nullptr;  ///< of a timestamp whose partner is yet to come
    uint64_t begin_ns_ = 0;
    Transfer transfer_;
    /// The modelled time within one submission, however long the host's memmove takes; else 0.
    uint64_t clock_ns_ = 0;
};

}  // namespace

void run_copy_engine(Queue& queue) {
    CopyEngine engine(queue);
    for (uint64_t position = 0;; store(queue.read_pointer, position)) {
        queue.wait([&] { return load(queue.write_pointer) > position; });
        const auto* packet = reinterpret_cast<uint32_t*>(queue.ring + position % queue.ring_bytes);
        position += engine.execute(packet) * sizeof(uint32_t);
    }
}

}  // namespace keel::gpusim
