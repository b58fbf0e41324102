// Contexts, and the enable word of each schema that follows from them.
#pragma once

#include <keel/ext/contexts.h>

#include <atomic>
#include <bit>
#include <string>
#include <vector>

#include "registry.hpp"

struct keel_context {
    uint32_t index;
    keel_context_config config;
    std::vector<std::string> include;
    std::vector<std::string> exclude;
    const keel_host* owner;
    std::atomic<bool> running = false;
    std::atomic<bool> closed = false;  ///< its plugin has stopped: make no more calls
    std::atomic<bool> has_missed_spans = false;
};

namespace keel::runtime {

/// The bit of keel_type.enabled that stands for a subscriber.
constexpr uint32_t subscriber_bit(uint32_t index) { return trace_bit << 1 << index; }

keel_context& context_at(uint32_t index);

/// Calls `visit(keel_context&)` for each subscriber among `enabled`.
template <class Visit>
void for_each_subscriber(uint32_t enabled, Visit visit) {
    for (uint32_t rest = enabled >> 1; rest != 0; rest &= rest - 1)
        visit(context_at(static_cast<uint32_t>(std::countr_zero(rest))));
}

/// Sets a new type's enable word. The caller holds the registry's lock.
void apply_filters(Type& type);

void create_main_context(const std::vector<std::string>& include,
                         const std::vector<std::string>& exclude);
/// For how long this process would have recorded any event: since Keel was loaded, since the fork,
/// or since the last pause. Zero during a pause.
uint64_t watched_ns();
void restart_watch();
/// While the trace is unavailable, trace contexts want nothing.
void set_trace_available(bool available);
bool trace_available();
void set_background_thread_running(bool running);
bool is_background_thread_running();

}  // namespace keel::runtime
