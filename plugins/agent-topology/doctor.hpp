#pragma once

#include <keel/ext/doctor.h>

namespace keel::topology {

extern const keel_doctor doctor_service;

}  // namespace keel::topology
