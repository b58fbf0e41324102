// Programs built with GCC. Their runtime, libgomp, has no tool interface, but LLVM's libomp has
// most of libgomp's entry points and takes its place if it is preloaded.
#pragma once

#include <keel/ext/doctor.h>
#include <keel/ext/launch.h>

#include <keel/cpp/plugin.hpp>

namespace keel::ompt {

/// Which OpenMP runtime a GCC program in this process calls.
enum class GnuRuntime { absent, libgomp, replaced };

/// Reads no file.
GnuRuntime gnu_runtime();

/// Why libomp cannot stand in for libgomp with the code loaded now; empty if it can.
std::string replacement_fault();

/// Gives back the processors that libgomp's own start-up took from the initial thread.
void undo_libgomp_binding();

extern const keel_launch_hook launch_service;
extern const keel_doctor doctor_service;

}  // namespace keel::ompt
