// Subscribes a C++ function to events. keel/ext/contexts.h has the rules, and docs/subscribers.md
// has an example.
#pragma once

#include <keel/ext/contexts.h>

#include <keel/cpp/plugin.hpp>

namespace keel {
inline namespace v1 {

/// How events are delivered. keel_context_config describes the members of the same names.
struct Delivery {
    bool whole_async_spans = false;
    uint64_t max_delay_ns = 0;  ///< for batches
};

namespace detail {

template <class Function>
struct Subscriber {
    Host host;
    Function function;
};

template <class Function>
keel_context* start_context(Host host, keel_context_config config, Delivery delivery,
                            Function function) {
    const auto& contexts = *host.service<keel_contexts>(KEEL_CONTEXTS_SERVICE);
    config.size = sizeof config;
    config.whole_async_spans = delivery.whole_async_spans ? 1 : 0;
    config.max_delay_ns = delivery.max_delay_ns;
    config.user = new Subscriber<Function>{host, std::move(function)};  // contexts never end
    keel_context* context = contexts.create(host.get(), &config);
    if (context == nullptr) throw std::runtime_error("cannot create a context");
    contexts.start(context);
    return context;
}

}  // namespace detail

/// Calls `function(const keel_event&, uint64_t& slot)` for each event, on the thread that records
/// it, and so on many threads at once. The function is kept until the process ends.
///
/// `kinds` is an array of patterns that ends with NULL, such as a list option's `items`. If `kinds`
/// itself is NULL, all events are delivered. Returns the context, which is already running.
template <class Function>
keel_context* subscribe(Host host, const char* const* kinds, Delivery delivery, Function function) {
    keel_context_config config{};
    config.sink = KEEL_SINK_CALLBACK;
    config.include = kinds;
    config.on_event = [](void* user, const keel_event* event, uint64_t* slot) {
        auto& self = *static_cast<detail::Subscriber<Function>*>(user);
        guarded(self.host, [&] { self.function(*event, *slot); });
    };
    return detail::start_context(host, config, delivery, std::move(function));
}
template <class Function>
keel_context* subscribe(Host host, const char* const* kinds, Function function) {
    return subscribe(host, kinds, Delivery{}, std::move(function));
}

/// As `subscribe`, but calls `function(const keel_event&)` later, for one event at a time. The
/// calls usually run on Keel's thread. If the subscriber falls behind, they run on the program's
/// threads.
template <class Function>
keel_context* subscribe_to_batches(Host host, const char* const* kinds, Delivery delivery,
                                   Function function) {
    keel_context_config config{};
    config.sink = KEEL_SINK_BATCH;
    config.include = kinds;
    config.on_batch = [](void* user, const keel_event* const* events, size_t count,
                         uint64_t dropped) {
        auto& self = *static_cast<detail::Subscriber<Function>*>(user);
        guarded(self.host, [&] {
            if (dropped != 0)
                self.host.log(KEEL_LOG_WARNING, "missed " + std::to_string(dropped) + " events");
            for (size_t i = 0; i < count; ++i) self.function(*events[i]);
        });
    };
    return detail::start_context(host, config, delivery, std::move(function));
}
template <class Function>
keel_context* subscribe_to_batches(Host host, const char* const* kinds, Function function) {
    return subscribe_to_batches(host, kinds, Delivery{}, std::move(function));
}

}  // namespace v1
}  // namespace keel
