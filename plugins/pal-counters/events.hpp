// The plugin's events.
#pragma once

#include <keel/keel.hpp>

namespace keel::pal {

constexpr std::array<keel_field, 6> reading_fields(Field value) {
    return {string("counter").label(),
            value.as(KEEL_ROLE_VALUE).optional(),
            agent("agent").track(),
            string("kernel"),
            u64("launch"),
            u64("pass")};
}

// One kind with two schemas, so that a count stays a whole number.
inline constexpr auto count_fields = reading_fields(u64("value"));
inline constexpr auto metric_fields = reading_fields(f64("value"));
inline constexpr Schema count_event =
    counter("counter", count_fields, "A hardware counter over one launch of a kernel")
        .means(KEEL_MEANING_KERNEL_COUNTER);
inline constexpr Schema metric_event =
    counter("counter", metric_fields, "A derived metric over one launch of a kernel")
        .means(KEEL_MEANING_KERNEL_COUNTER);

inline constexpr keel_field plan_fields[] = {
    string("counter").label(), agent("agent"), string("chip"), string("unit"),
    string("description"),     u64("pass"),    u64("passes"),  string("library")};
inline constexpr Schema plan_event =
    description("plan", plan_fields, "A counter that a GPU is set up for, and its pass");

}  // namespace keel::pal
