// What the plugin does for the keel command, where it is loaded but not started.
#pragma once

#include <keel/ext/counters.h>
#include <keel/ext/doctor.h>
#include <keel/ext/launch.h>

namespace keel::pal {

extern const keel_launch_hook launch_service;
extern const keel_doctor doctor_service;
extern const keel_counters counters_service;

}  // namespace keel::pal
