// The SDMA engine. Both of its pointers count bytes and only grow, and no packet straddles the end
// of the ring. The runtime cuts a large copy into many packets; they count as one transfer here.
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

class CopyEngine {
public:
    explicit CopyEngine(Queue& queue) : queue_(queue), timestamper_(queue.gpu) {}

    /// Returns the packet's length in words.
    uint32_t execute(const uint32_t* packet) {
        const uint32_t operation = packet[0] & 0xffff;
        switch (operation) {
            case nop:
                return 1 + (packet[0] >> 16 & 0x3fff);
            case cache_control:
                return 5;
            case linear_copy:
                extend(wide(packet + 3), wide(packet + 5), packet[1] + uint64_t{1});
                copy_bytes(wide(packet + 5), wide(packet + 3), packet[1] + uint64_t{1});
                return 7;
            case rectangle_copy:
                copy_rectangle(packet);
                return 13;
            case constant_fill:
                extend(0, wide(packet + 1), packet[4] + uint64_t{4});
                fill_bytes(wide(packet + 1), packet[4] + uint64_t{4}, packet + 3, 4);
                return 5;
            case timestamp:
                finish_transfer();
                write_timestamp(at<uint64_t>(wide(packet + 1)));
                return 3;
            case poll:  // without its top bit it polls a register, to flush the host's writes
                if (packet[0] >> 31 != 0) wait_for_word(packet);
                return 6;
            case fence:
                end_submission();
                store(at<uint32_t>(wide(packet + 1)), packet[3]);
                return 4;
            case atomic_add:
                end_submission();
                __atomic_fetch_add(at<uint64_t>(wide(packet + 1)), wide(packet + 3),
                                   __ATOMIC_ACQ_REL);
                return 8;
            case trap:
                raise_event(packet[1]);
                return 2;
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
        clock_ns_ = transfer_.record(queue_, Mover::copy_engine, clock_ns_);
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
            return (load(at<uint32_t>(wide(packet + 1))) & packet[4]) == packet[3];
        };
        if (ready()) return;
        end_submission();
        queue_.wait(ready);
    }

    /// Sizes and pitches count elements, and are stored less one.
    void copy_rectangle(const uint32_t* packet) {
        const uint32_t shift = packet[0] >> 29;
        const uint64_t row_bytes = uint64_t{(packet[11] & 0x3fff) + 1} << shift;
        const uint64_t rows = (packet[11] >> 16 & 0x3fff) + 1;
        const uint64_t slices = (packet[12] & 0x7ff) + 1;
        const auto row = [&](const uint32_t* side, uint64_t y, uint64_t z) {
            const uint64_t element =
                (side[2] & 0x3fff) + y * ((side[3] >> 13) + 1) + z * (side[4] + 1);
            return wide(side) + (element << shift);
        };
        extend(row(packet + 1, 0, 0), row(packet + 6, 0, 0), row_bytes * rows * slices);
        for (uint64_t z = 0; z < slices; ++z)
            for (uint64_t y = 0; y < rows; ++y)
                copy_bytes(row(packet + 6, y, z), row(packet + 1, y, z), row_bytes);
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
