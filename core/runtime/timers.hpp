// The plugins' timers, which the background thread runs.
#pragma once

#include <keel/plugin.h>

#include <array>

namespace keel::runtime {

inline constexpr size_t max_timers = 32;

bool add_timer(const keel_host* owner, uint64_t interval_ns, void (*tick)(void*), void* user);
/// None of this owner's runs after this returns.
void close_timers(const keel_host* owner);

/// One background thread's view of them.
class TimerSchedule {
public:
    /// Runs those that are due, and returns when the next is.
    uint64_t run_due(uint64_t now_ns);

private:
    std::array<uint64_t, max_timers> due_ns_{};
};

}  // namespace keel::runtime
