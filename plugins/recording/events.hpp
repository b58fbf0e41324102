#pragma once

#include <base/recording_control.hpp>
#include <keel/keel.hpp>

namespace keel::recording {

namespace control = base::control;

inline constexpr keel_field pause_fields[] = {
    flags("reasons", control::reasons),
    enumeration("ended_by", control::reasons).optional().at_end()};
inline constexpr keel_enumerator pause_cases[] = {{KEEL_MEANING_PAUSE_ENDED_BY_PROGRAM, "program"},
                                                  {KEEL_MEANING_PAUSE_ENDED_BY_PROGRAM, "range"},
                                                  {}};
inline constexpr Schema pause_event =
    async_span("paused", pause_fields, "A stretch in which the process recorded nothing")
        .on_track("Recording")
        .means(KEEL_MEANING_PAUSE, pause_cases, "ended_by");

inline constexpr keel_field filter_fields[] = {text("option").label(), text("value")};
inline constexpr Schema filter_event =
    description("filter", filter_fields, "An option that limits what is recorded");

inline constexpr keel_field match_fields[] = {text("option").label()};
inline constexpr Schema match_event =
    description("match", match_fields, "The first time that this option let something through");

}  // namespace keel::recording
