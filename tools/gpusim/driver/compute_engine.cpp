// The AQL packet processor. Packets launch in order. A kernel overlaps those before it unless its
// barrier bit is set, and a barrier packet holds back all that follow it.
#include <hsa/amd_hsa_signal.h>

#include <cstring>
#include <optional>

#include "counters.hpp"
#include "kernels.hpp"
#include "packet_fields.hpp"
#include "timestamps.hpp"
#include "truth.hpp"

namespace keel::gpusim {
namespace {

constexpr size_t most_running = 8;

enum VendorFormat { pm4_buffer = 1, barrier_value = 2, extended_kernel = 3 };

/// What the packet processor writes to a queue's inactive signal, to ask for the runtime's help.
enum Request { need_scratch_wave64 = 0x1, return_scratch = 0x200, need_scratch_wave32 = 0x400 };

/// The fields of AQL packets that the HSA headers have no struct for.
namespace aql {
constexpr PacketField type{0, HSA_PACKET_HEADER_TYPE, HSA_PACKET_HEADER_WIDTH_TYPE};
constexpr PacketField vendor_format{0, 16, 8};
// Of an extended dispatch.
constexpr PacketField clusters_x{3}, clusters_y{4, 0, 16}, clusters_z{4, 16, 16};
constexpr PacketField cluster_size_x{5, 0, 8}, cluster_size_y{5, 8, 8}, cluster_size_z{5, 16, 8};
constexpr WideField dependency{12};
// Of a barrier_value packet.
constexpr WideField wanted_value{4}, value_mask{6};
constexpr PacketField condition{8, 0, 2};
// Of a pm4_buffer packet, which holds one PM4 command.
constexpr uint32_t command_word = 1, command_length = 4;
}  // namespace aql

union Packet {
    hsa_kernel_dispatch_packet_t kernel;
    hsa_barrier_and_packet_t barrier;
    uint32_t words[16];

    [[nodiscard]] uint32_t type() const { return aql::type.of(words); }
    [[nodiscard]] bool has_barrier_bit() const {
        return (words[0] >> HSA_PACKET_HEADER_BARRIER & 1) != 0;
    }
    [[nodiscard]] bool is(VendorFormat format) const {
        return type() == HSA_PACKET_TYPE_VENDOR_SPECIFIC && aql::vendor_format.of(words) == format;
    }
};

/// An extended dispatch, in which gfx1250 gets its kernels, counts clusters of workgroups where a
/// plain one has its grid. Its sizes of memory, kernel, arguments and signal lie in the same
/// places.
hsa_kernel_dispatch_packet_t plain_dispatch(const Packet& packet) {
    hsa_kernel_dispatch_packet_t plain = packet.kernel;
    if (!packet.is(extended_kernel)) return plain;
    const uint32_t* words = packet.words;
    plain.grid_size_x =
        aql::clusters_x.of(words) * aql::cluster_size_x.of(words) * plain.workgroup_size_x;
    plain.grid_size_y =
        aql::clusters_y.of(words) * aql::cluster_size_y.of(words) * plain.workgroup_size_y;
    plain.grid_size_z =
        aql::clusters_z.of(words) * aql::cluster_size_z.of(words) * plain.workgroup_size_z;
    return plain;
}

int64_t value_of(hsa_signal_t signal) { return load(&at<amd_signal_t>(signal.handle)->value); }

void add_to_signal(hsa_signal_t handle, int64_t amount) {
    auto* signal = at<amd_signal_t>(handle.handle);
    // Read first: the new value may let the program free the signal.
    const uint32_t event = signal->event_mailbox_ptr != 0 ? signal->event_id : 0;
    __atomic_fetch_add(&signal->value, amount, __ATOMIC_ACQ_REL);
    if (event != 0) raise_event(event);
}

bool is_satisfied(const Packet& packet) {
    const auto& signals = packet.barrier.dep_signal;
    if (packet.type() == HSA_PACKET_TYPE_BARRIER_AND)
        return std::ranges::all_of(signals, [](auto s) { return !s.handle || value_of(s) == 0; });
    if (packet.type() == HSA_PACKET_TYPE_BARRIER_OR)
        return std::ranges::any_of(signals, [](auto s) { return s.handle && value_of(s) == 0; });
    if (!packet.is(barrier_value)) unsupported("AQL packet", packet.words[0]);
    if (signals[0].handle == 0) return true;
    const auto value =
        static_cast<int64_t>(value_of(signals[0]) & aql::value_mask.of(packet.words));
    const auto wanted = static_cast<int64_t>(aql::wanted_value.of(packet.words));
    // In the order of hsa_signal_condition_t.
    const bool outcomes[] = {value == wanted, value != wanted, (value < wanted), value >= wanted};
    return outcomes[aql::condition.of(packet.words)];
}

class ComputeEngine {
public:
    explicit ComputeEngine(Queue& queue)
        : queue_(queue),
          shared_(*at<amd_queue_t>(reinterpret_cast<uint64_t>(queue.read_pointer) -
                                   offsetof(amd_queue_t, read_dispatch_id))),
          counters_(queue.gpu),
          timestamper_(queue.gpu) {}

    void process(uint64_t index) {
        wait_for_packet(index);
        const Packet packet = slot(index);
        make_room(packet.has_barrier_bit() ? 0 : most_running - 1);
        if (index == 0 && settings().latches_profiling_bit) latched_profiling_ = is_profiling();
        const bool is_kernel =
            packet.type() == HSA_PACKET_TYPE_KERNEL_DISPATCH || packet.is(extended_kernel);
        if (packet.is(extended_kernel)) wait_for_dependency({aql::dependency.of(packet.words)});
        // Both come before the slot is released: the runtime reads the packet that lacks scratch,
        // and ROCr 5 reuses a PM4 buffer as soon as the read index moves.
        if (is_kernel) provide_scratch(packet.kernel);
        if (packet.is(pm4_buffer)) run_pm4(packet.words + aql::command_word, aql::command_length);
        store(&slot(index).kernel.header, HSA_PACKET_TYPE_INVALID);
        store(queue_.read_pointer, index + 1);

        if (is_kernel)
            launch(plain_dispatch(packet));
        else if (packet.is(pm4_buffer))
            complete({packet.kernel.completion_signal, clock_ns_, clock_ns_});
        else
            hold(packet);
    }

private:
    struct Work {
        hsa_signal_t signal;
        uint64_t begin_ns;
        uint64_t end_ns;
        bool is_kernel = false;
    };

    [[nodiscard]] Packet& slot(uint64_t index) const {
        return *reinterpret_cast<Packet*>(queue_.ring + index * sizeof(Packet) % queue_.ring_bytes);
    }

    void catch_up() { clock_ns_ = std::max(clock_ns_, last_tick_ns(now_ns())); }

    /// Kernels go on completing while the processor waits.
    template <class Ready>
    void wait(Ready ready) {
        queue_.wait(
            [&] {
                while (!running_.empty() && running_.begin()->first <= now_ns())
                    complete(running_.extract(running_.begin()).mapped());
                return ready();
            },
            [&] { return running_.empty() ? UINT64_MAX : running_.begin()->first; });
    }

    /// Packets that are seen together run back to back in modelled time, however late this thread
    /// wakes. None begins before it was seen.
    void wait_for_packet(uint64_t index) {
        if (index < seen_end_) return;
        const uint64_t limit = index + queue_.ring_bytes / sizeof(Packet);
        wait([&] {
            while (seen_end_ < std::min(limit, load(queue_.write_pointer)) &&
                   aql::type.in(load(&slot(seen_end_).kernel.header)) != HSA_PACKET_TYPE_INVALID)
                ++seen_end_;
            return index < seen_end_;
        });
        catch_up();
    }

    void make_room(size_t still_running) {
        wait([&] { return running_.size() <= still_running; });
        clock_ns_ = std::max(clock_ns_, last_end_ns_);
    }

    void wait_for_dependency(hsa_signal_t signal) {
        if (signal.handle == 0 || value_of(signal) == 0) return;
        wait([&] { return value_of(signal) == 0; });
        catch_up();
    }

    [[nodiscard]] bool is_profiling() const {
        return latched_profiling_.value_or(
            (load(&shared_.queue_properties) & AMD_QUEUE_PROPERTIES_ENABLE_PROFILING) != 0);
    }

    void complete(const Work& work) {
        last_end_ns_ = std::max(last_end_ns_, work.end_ns);
        const Timestamps times = work.is_kernel ? timestamper_.of_work(work.begin_ns, work.end_ns)
                                                : timestamper_.exact(work.begin_ns, work.end_ns);
        if (work.signal.handle == 0) return;
        if (is_profiling()) {
            at<amd_signal_t>(work.signal.handle)->start_ts = times.begin_ticks;
            at<amd_signal_t>(work.signal.handle)->end_ts = times.end_ticks;
        }
        add_to_signal(work.signal, -1);
    }

    void ask_runtime(Request request) {
        make_room(0);
        add_to_signal(shared_.queue_inactive_signal, request);
        wait([&] { return value_of(shared_.queue_inactive_signal) == 0; });
        catch_up();
    }

    [[nodiscard]] bool has_scratch_for_one_kernel() const {
        return (load(&shared_.queue_properties) & AMD_QUEUE_PROPERTIES_USE_SCRATCH_ONCE) != 0;
    }

    void provide_scratch(const hsa_kernel_dispatch_packet_t& packet) {
        if (packet.private_segment_size == 0) return;
        constexpr size_t properties_offset = 56;  // in a kernel descriptor
        constexpr uint16_t wave32_bit = 1 << 10;
        const bool wave32 =
            (*at<uint16_t>(packet.kernel_object + properties_offset) & wave32_bit) != 0;
        const uint32_t needed = packet.private_segment_size / (wave32 ? 2 : 1);
        if (load(&shared_.scratch_wave64_lane_byte_size) >= needed) return;
        ask_runtime(wave32 ? need_scratch_wave32 : need_scratch_wave64);
        Truth("scratch")
            .add("node", queue_.gpu.node_id)
            .add("queue", queue_.number)
            .add("item_bytes", packet.private_segment_size);
    }

    void launch(const hsa_kernel_dispatch_packet_t& packet) {
        const uint64_t end_ns = run_kernel(queue_, packet, clock_ns_);
        counters_.dispatch(work_items(packet));
        running_.insert({end_ns, {packet.completion_signal, clock_ns_, end_ns, true}});
        if (packet.private_segment_size == 0 || !has_scratch_for_one_kernel()) return;
        ask_runtime(return_scratch);
        wait([&] { return !has_scratch_for_one_kernel(); });
    }

    void hold(const Packet& packet) {
        const uint64_t begin_ns = clock_ns_;
        wait([&] { return is_satisfied(packet); });
        catch_up();
        Truth("barrier")
            .add("node", queue_.gpu.node_id)
            .add("queue", queue_.number)
            .add("begin_ns", begin_ns)
            .add("end_ns", clock_ns_);
        complete({packet.barrier.completion_signal, begin_ns, clock_ns_});
    }

    void run_pm4(const uint32_t* words, uint32_t count) {
        constexpr uint32_t indirect_buffer = 0x3f;
        constexpr WideField buffer_address{1};
        constexpr PacketField buffer_words{3, 0, 20};
        for (const uint32_t* end = words + count; words < end; words += pm4::length_words(words)) {
            if (pm4::type.of(words) != pm4::command_type) unsupported("PM4 packet", words[0]);
            if (pm4::opcode.of(words) == indirect_buffer)
                run_pm4(reinterpret_cast<uint32_t*>(
                            host_address(buffer_address.of(words) & ~(sizeof(uint32_t) - 1))),
                        buffer_words.of(words));
            else
                counters_.execute(words);
        }
    }

    Queue& queue_;
    amd_queue_t& shared_;  ///< what the runtime and the packet processor both see of the queue
    CounterPort counters_;
    Timestamper timestamper_;
    std::optional<bool> latched_profiling_;
    std::multimap<uint64_t, Work> running_;  ///< by end
    uint64_t seen_end_ = 0;                  ///< the first index not yet seen to be valid
    uint64_t clock_ns_ = 0;                  ///< when the next packet launches; never in the future
    uint64_t last_end_ns_ = 0;
};

}  // namespace

void run_compute_engine(Queue& queue) {
    ComputeEngine engine(queue);
    for (uint64_t index = 0;; ++index) engine.process(index);
}

}  // namespace keel::gpusim
