#pragma once

#include <keel/ext/doctor.h>

namespace keel::cuda_tracer {

extern const keel_doctor doctor_service;

}  // namespace keel::cuda_tracer
