#include "packet_timer.hpp"

namespace keel::hsa_queues {
namespace {

using support::GpuTimes;

/// amd_aql_intercept_marker_t
struct Marker {
    uint16_t header;
    uint8_t format;
    uint8_t reserved[5];
    void (*callback)(const Marker*, const hsa_queue_t* hardware, uint64_t next_index);
    Slot* slot;
    uint64_t unused[5];
};

// A tool that takes our signal off the ring altogether passes the kernel's times on to it, or
// leaves them at zero.
void check_signal(const Marker* marker, const hsa_queue_t* hardware, uint64_t next_index) {
    constexpr uint64_t most_added = 32;  // to one kernel, by the tool
    Slot& slot = *marker->slot;
    const auto* ring = static_cast<const Packet*>(hardware->base_address);
    for (uint64_t back = 1; back <= std::min(most_added, next_index); ++back) {
        const Packet& packet = ring[(next_index - back) % hardware->size];
        if (packet.completion_signal.handle != slot.timed_signal().handle) continue;
        if (packet.kernel_object != slot.packet.kernel_object) return;
        break;
    }
    slot.may_be_displaced.store(false, std::memory_order_relaxed);
}

}  // namespace

Packet signal_check(Slot& slot) {
    slot.may_be_displaced.store(true, std::memory_order_relaxed);
    return std::bit_cast<Packet>(Marker{.header = HSA_PACKET_TYPE_VENDOR_SPECIFIC,
                                        .format = marker,
                                        .callback = check_signal,
                                        .slot = &slot});
}

PacketTimer::PacketTimer(Host host, const Runtime& runtime, support::TimeRepairs& repairs,
                         hsa_agent_t gpu)
    : host_(host),
      runtime_(runtime),
      repairs_(repairs),
      gpu_(gpu),
      dispatch_time_(runtime[hsa::amd::profiling_get_dispatch_time]) {}

// The runtime converts a timestamp of 0 like any other.
inline bool PacketTimer::read(const Slot& slot, GpuTimes& times) const {
    const amd_signal_t& signal = memory_of(slot.timed_signal());
    hsa_amd_profiling_dispatch_time_t time;
    if (signal.start_ts == 0 || signal.end_ts == 0 ||
        slot.may_be_displaced.load(std::memory_order_relaxed) ||
        dispatch_time_(gpu_, slot.timed_signal(), &time) != HSA_STATUS_SUCCESS)
        return false;
    times = {runtime_.boottime_ns(time.start), runtime_.boottime_ns(time.end)};
    return true;
}

void PacketTimer::look_ahead(const Slot& newest) {
    GpuTimes times{};
    const uint64_t end_ns = read(newest, times) ? std::max(times.begin_ns, times.end_ns) : 0;
    looked_ahead_to_ = newest.position;
    now_ns_ = host_->now_ns();
    const bool is_late = end_ns > now_ns_ && end_ns - now_ns_ <= support::TimeRepairs::most_skew_ns;
    late_ns_ = is_late ? end_ns - now_ns_ : 0;
}

keel_hsa_completion PacketTimer::time(const Slot& slot, bool is_in_order) {
    GpuTimes times;
    if (!read(slot, times)) return untimed(slot);
    const uint64_t late_ns = has_looked_at(slot) ? late_ns_ : 0;
    if (std::max(times.begin_ns, times.end_ns) > now_ns_ + late_ns) now_ns_ = host_->now_ns();
    GpuTimes bounds{slot.submit_ns, now_ns_};
    if (!repairs_.admit(times, bounds)) return untimed(slot);

    const amd_signal_t& signal = memory_of(slot.timed_signal());
    const auto [begin_ticks, end_ticks] = std::minmax(signal.start_ts, signal.end_ts);
    if (is_in_order && (slot.packet.header & barrier_bit) != 0) {  // it waited for all before it
        if (end_ticks < last_end_ticks_) return untimed(slot);
        if (begin_ticks < last_end_ticks_)
            repairs_.trim(times, static_cast<unsigned __int128>(times.end_ns - times.begin_ns) *
                                     (last_end_ticks_ - begin_ticks) / (end_ticks - begin_ticks));
        bounds.begin_ns = std::max(bounds.begin_ns, last_end_ns_);
    }
    repairs_.place(times, bounds, late_ns);
    last_end_ticks_ = std::max(last_end_ticks_, end_ticks);
    last_end_ns_ = std::max(last_end_ns_, times.end_ns);
    return {sizeof(keel_hsa_completion), 1, times.begin_ns, times.end_ns};
}

[[gnu::cold]] keel_hsa_completion PacketTimer::untimed(const Slot& slot) {
    if (slot.may_be_displaced && !std::exchange(told_of_tool_, true))
        support::SlowSteps(host_).run([this] {
            host_.note(std::string("Keel stands aside and times no kernel while ") +
                       runtime_.earlier_tool() +
                       ", which was loaded first, records; to have both, put libkeel.so first in "
                       "HSA_TOOLS_LIB");
        });
    return {sizeof(keel_hsa_completion), 0, slot.submit_ns, slot.submit_ns, 1};
}

}  // namespace keel::hsa_queues
