// Sleeps until one of several HSA signals fires, by asking the driver as the runtime itself does.
//
// hsa_amd_signal_wait_any cannot be used: in ROCr 7.0 it writes past a heap block when any signal
// but the first ends the wait, and reads far out of bounds when it times out.
#pragma once

#include <fcntl.h>
#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <optional>
#include <span>
#include <support/descriptor.hpp>
#include <vector>

namespace keel::hsa_queues {

inline amd_signal_t& memory_of(hsa_signal_t signal) {
    return *reinterpret_cast<amd_signal_t*>(signal.handle);
}
/// For a signal that rests at 1 until the GPU decrements it.
inline bool has_fired(hsa_signal_t signal) {
    return __atomic_load_n(&memory_of(signal).value, __ATOMIC_SEQ_CST) < 1;
}

/// One thread sleeps, and any may wake it. A host thread that changes a watched signal must `wake`.
class SignalWaiter {
public:
    /// `alarm` is a signal from hsa_signal_create whose event `wake` uses. The caller owns it.
    explicit SignalWaiter(hsa_signal_t alarm) : alarm_event_(memory_of(alarm).event_id) {
        if (has_event(alarm)) kfd_.emplace(open("/dev/kfd", O_RDWR | O_CLOEXEC), "/dev/kfd");
    }

    /// Ends the current or the next sleep, with at most one system call for each.
    void wake() {
        SetEvent event{alarm_event_};
        if (!is_woken_ && !is_woken_.exchange(true) && kfd_) ioctl(kfd_->fd(), set_event, &event);
    }

    /// Call before looking for work, so that no `wake` is missed.
    void prepare() { is_woken_ = false; }

    /// May return early. An event that fires while nobody waits stays set, so none is missed.
    void sleep(std::span<const hsa_signal_t> signals, uint32_t timeout_ms) {
        if (is_woken_ || std::ranges::any_of(signals, has_fired)) return;
        events_.assign(1, {.id = alarm_event_});
        for (const auto signal : signals) events_.push_back({.id = memory_of(signal).event_id});
        WaitEvents request{events_.data(), static_cast<uint32_t>(events_.size()), 0, timeout_ms};
        if (!kfd_ || !std::ranges::all_of(signals, has_event) ||
            ioctl(kfd_->fd(), wait_events, &request) != 0)
            usleep(poll_period_us);
    }

private:
    /// For signals that cannot wake a thread.
    static constexpr useconds_t poll_period_us = 100;

    // As in <linux/kfd_ioctl.h>, which does not compile without libdrm's headers.
    struct Event {
        uint64_t results[5];
        uint32_t id;
        uint32_t padding;
    };
    struct SetEvent {
        uint32_t id;
        uint32_t padding;
    };
    struct WaitEvents {
        Event* events;
        uint32_t count;
        uint32_t wait_for_all;
        uint32_t timeout_ms;
        uint32_t result;
    };
    static constexpr auto set_event = _IOW('K', 0x0A, SetEvent);
    static constexpr auto wait_events = _IOWR('K', 0x0C, WaitEvents);

    /// A signal has none if the driver's have run out, or under HSA_ENABLE_INTERRUPT=0.
    static bool has_event(hsa_signal_t signal) { return memory_of(signal).event_mailbox_ptr != 0; }

    uint32_t alarm_event_;
    std::optional<support::Descriptor> kfd_;
    std::atomic<bool> is_woken_ = false;
    std::vector<Event> events_;
};

}  // namespace keel::hsa_queues
