// KFD's events, on which the runtime sleeps while it waits for a signal.
#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <span>

#include "kfd.hpp"

namespace keel::gpusim {
namespace {

struct Waiter {
    std::condition_variable wake;
    size_t missing = 0;  ///< how many more events must fire
    bool lost_event = false;
};

struct Event {
    bool is_signal = false;
    bool auto_reset = false;
    bool signaled = false;
    uint64_t age = 1;  ///< counts its firings
    std::vector<Waiter*> waiters;
};

struct Events {
    std::mutex mutex;
    std::map<uint32_t, Event> by_id;
};

/// Runs `action` on an event, under the lock.
template <class Action>
int with_event(uint32_t id, Action action) {
    auto& events = per_process<Events>();
    const std::lock_guard lock(events.mutex);
    const auto found = events.by_id.find(id);
    if (found == events.by_id.end()) return -EINVAL;
    action(found->second);
    return 0;
}

void fire(Event& event) {
    event.signaled = !event.auto_reset || event.waiters.empty();
    ++event.age;
    for (Waiter* waiter : event.waiters)
        if (waiter->missing > 0 && --waiter->missing == 0) waiter->wake.notify_one();
    event.waiters.clear();
}

/// From interface 1.14 on, a signal's entry starts with the age that its waiter last saw, or 0.
uint64_t& age_seen(kfd_event_data& entry) { return *reinterpret_cast<uint64_t*>(&entry); }
bool tracks_age(const Event& event, kfd_event_data& entry) {
    return event.is_signal && age_seen(entry) != 0;
}

}  // namespace

int create_event(kfd_ioctl_create_event_args& arguments) {
    auto& events = per_process<Events>();
    const std::lock_guard lock(events.mutex);
    const bool is_signal = arguments.event_type == KFD_IOC_EVENT_SIGNAL ||
                           arguments.event_type == KFD_IOC_EVENT_DEBUG_EVENT;
    constexpr uint32_t first_other_id = 1U << 30;
    constexpr size_t usual_waiters = 8;
    constexpr uint64_t events_mapping = uint64_t{2} << 62;  // KFD_MMAP_TYPE_EVENTS
    uint32_t id = is_signal ? 1 : first_other_id;
    for (auto taken = events.by_id.lower_bound(id);
         taken != events.by_id.end() && taken->first == id; ++taken)
        ++id;
    if (is_signal && id >= KFD_SIGNAL_EVENT_LIMIT) return -ENOSPC;
    events.by_id[id] = {.is_signal = is_signal, .auto_reset = arguments.auto_reset != 0};
    // A real wait allocates nothing in the process, and glibc's first malloc on a thread takes 64
    // MB.
    events.by_id[id].waiters.reserve(usual_waiters);
    arguments.event_id = arguments.event_trigger_data = arguments.event_slot_index = id;
    // An offset of 0 would leave the signal without a mailbox.
    arguments.event_page_offset = is_signal ? events_mapping : 0;
    return 0;
}

int destroy_event(kfd_ioctl_destroy_event_args& arguments) {
    return with_event(arguments.event_id, [&](Event& event) {
        for (Waiter* waiter : event.waiters) {
            waiter->lost_event = true;
            waiter->wake.notify_one();
        }
        per_process<Events>().by_id.erase(arguments.event_id);
    });
}

int set_event(kfd_ioctl_set_event_args& arguments) { return with_event(arguments.event_id, fire); }

void raise_event(uint32_t event_id) { with_event(event_id, fire); }

int reset_event(kfd_ioctl_reset_event_args& arguments) {
    return with_event(arguments.event_id, [](Event& event) { event.signaled = false; });
}

int wait_events(kfd_ioctl_wait_events_args& arguments) {
    auto& events = per_process<Events>();
    const std::span entries(at<kfd_event_data>(arguments.events_ptr), arguments.num_events);
    std::unique_lock lock(events.mutex);
    arguments.wait_result = KFD_IOC_WAIT_RESULT_FAIL;
    for (const kfd_event_data& entry : entries)
        if (!events.by_id.contains(entry.event_id)) return -EINVAL;

    Waiter waiter;
    waiter.missing = arguments.wait_for_all != 0 ? entries.size() : 1;
    for (kfd_event_data& entry : entries) {
        Event& event = events.by_id[entry.event_id];
        const bool fired =
            event.signaled || (tracks_age(event, entry) && age_seen(entry) != event.age);
        event.signaled = event.signaled && !event.auto_reset;
        if (!fired) event.waiters.push_back(&waiter);
        if (fired && waiter.missing > 0) --waiter.missing;
    }
    waiter.wake.wait_for(lock, std::chrono::milliseconds(arguments.timeout),
                         [&] { return waiter.missing == 0 || waiter.lost_event; });

    for (kfd_event_data& entry : entries) {
        const auto found = events.by_id.find(entry.event_id);
        if (found == events.by_id.end()) continue;
        std::erase(found->second.waiters, &waiter);
        if (waiter.missing == 0 && tracks_age(found->second, entry))
            age_seen(entry) = found->second.age;
    }
    if (waiter.lost_event) return -EIO;
    arguments.wait_result =
        waiter.missing == 0 ? KFD_IOC_WAIT_RESULT_COMPLETE : KFD_IOC_WAIT_RESULT_TIMEOUT;
    return 0;
}

}  // namespace keel::gpusim
