// Reads events from C++, for exporters and subscribers. What a visitor receives is valid only
// during that call.
#pragma once

#include <keel/ext/exporter.h>

#include <exception>
#include <stdexcept>

namespace keel {
inline namespace v1 {

namespace detail {

/// Runs one pass of the C interface with a C++ visitor. `pass(call, user)` must call `call(user,
/// item)` for each item.
template <class Item = keel_event, class Visit, class Pass>
void visit_events(Visit& visit, Pass pass) {
    struct State {
        Visit& visit;
        std::exception_ptr error;
    } state{visit, nullptr};
    const char* failure = pass(
        +[](void* user, const Item* event) {
            auto& self = *static_cast<State*>(user);
            try {
                self.visit(*event);
                return 0;
            } catch (...) {
                self.error = std::current_exception();
                return 1;
            }
        },
        &state);
    if (state.error) std::rethrow_exception(state.error);
    if (failure != nullptr) throw std::runtime_error(failure);
}

}  // namespace detail

/// Calls `visit(const keel_event&)` for each event. If `visit` throws, the pass stops and the
/// exception reaches the caller. It also throws if the trace cannot be read.
template <class Visit>
void for_each_event(const keel_trace& trace, keel_order order, Visit&& visit) {
    detail::visit_events(
        visit, [&](auto call, void* user) { return trace.for_each(&trace, order, call, user); });
}

/// As `for_each_event`, with `visit(const keel_sample&)`.
template <class Visit>
void for_each_sample(const keel_trace& trace, Visit&& visit) {
    detail::visit_events<keel_sample>(
        visit, [&](auto call, void* user) { return trace.for_each_sample(&trace, call, user); });
}

/// As `for_each_event`, with `visit(const keel_message&)`.
template <class Visit>
void for_each_message(const keel_trace& trace, Visit&& visit) {
    detail::visit_events<keel_message>(
        visit, [&](auto call, void* user) { return trace.for_each_message(&trace, call, user); });
}

/// As `for_each_event`, with `visit(const keel_path_step&)`.
template <class Visit>
void for_each_path_step(const keel_trace& trace, Visit&& visit) {
    detail::visit_events<keel_path_step>(
        visit, [&](auto call, void* user) { return trace.for_each_path_step(&trace, call, user); });
}

/// Calls `visit(const keel_field&, const keel_value*)` for each field of the event. The pointer is
/// null if the field has no value.
template <class Visit>
void for_each_argument(const keel_event& event, Visit&& visit) {
    for (uint32_t i = 0; i < event.schema->field_count; ++i)
        visit(*keel_schema_field(event.schema, i),
              keel_event_has(&event, i) ? &event.values[i] : nullptr);
}

/// Returns the value of the field with this name, or null if there is no such field or it has no
/// value.
inline const keel_value* argument(const keel_event& event, const char* name) {
    const int index = keel_schema_find(event.schema, name);
    return index >= 0 && keel_event_has(&event, static_cast<uint32_t>(index)) ? &event.values[index]
                                                                              : nullptr;
}

}  // namespace v1
}  // namespace keel
