#pragma once

#include <keel/keel.hpp>
#include <base/recording_control.hpp>

namespace keel::recording {

namespace control = base::control;

inline constexpr keel_field pause_fields[] = {
    flags("reasons", control::reasons),
    enumeration("ended_by", control::reasons).optional().at_end()};
inline constexpr Schema pause_event =
    async_span("paused", pause_fields, "A stretch in which the process recorded nothing")
        .on_track("Recording");

inline constexpr keel_field filter_fields[] = {text("option").label(), text("value")};
inline constexpr Schema filter_event =
    description("filter", filter_fields, "An option that limits what is recorded");

inline constexpr keel_field match_fields[] = {text("option").label()};
inline constexpr Schema match_event =
    description("match", match_fields, "The first time that this option let something through");

}  // namespace keel::recording
