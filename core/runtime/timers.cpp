#include "timers.hpp"

#include <algorithm>
#include <runtime/inside.hpp>

#include "process.hpp"
#include "registry.hpp"

namespace keel::runtime {
namespace {

struct Timer {
    const keel_host* owner;
    uint64_t interval_ns;
    void (*tick)(void*);
    void* user;
    bool closed;
};

constinit std::array<Timer, max_timers> timers{};
constinit std::atomic<size_t> timer_count = 0;

}  // namespace

bool add_timer(const keel_host* owner, uint64_t interval_ns, void (*tick)(void*), void* user) {
    constexpr uint64_t shortest_ns = 100'000;
    const std::lock_guard lock(registry_mutex());
    if (timer_count == max_timers) return false;
    timers[timer_count] = {owner, std::max(interval_ns, shortest_ns), tick, user, false};
    ++timer_count;
    return true;
}

std::unique_lock<std::recursive_mutex> hold_timers() { return std::unique_lock(process().ticking); }

void close_timers(const keel_host* owner) {
    const auto held = hold_timers();
    for (Timer& timer : std::span(timers).first(timer_count)) timer.closed |= timer.owner == owner;
}

uint64_t TimerSchedule::run_due(uint64_t now_ns) {
    const auto held = hold_timers();
    uint64_t next_ns = UINT64_MAX;
    for (size_t i = 0; i < timer_count; ++i) {
        if (timers[i].closed) continue;
        if (due_ns_[i] <= now_ns) {
            due_ns_[i] = now_ns + timers[i].interval_ns;
            const PluginCall call(timers[i].tick);
            timers[i].tick(timers[i].user);
        }
        next_ns = std::min(next_ns, due_ns_[i]);
    }
    return next_ns;
}

}  // namespace keel::runtime
