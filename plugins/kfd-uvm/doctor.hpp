#pragma once

#include <keel/ext/doctor.h>

namespace keel::kfd {

extern const keel_doctor doctor;

}  // namespace keel::kfd
