// What the options and `keel pause` say, for samples that are taken outside the program.
#pragma once

#include <keel/ext/recording.h>

namespace keel::recording {

extern const keel_recording_plan plan_service;

}  // namespace keel::recording
