// Programs built with GCC. Their runtime, libgomp, has no tool interface, but LLVM's libomp has
// most of libgomp's entry points and takes its place if it is preloaded.
#pragma once

#include <keel/ext/doctor.h>
#include <keel/ext/launch.h>

#include <keel/cpp/plugin.hpp>
#include <string_view>

namespace keel::ompt {

/// Which OpenMP runtime a GCC program in this process calls.
enum class GnuRuntime { absent, libgomp, replaced };

/// Reads no file.
GnuRuntime gnu_runtime();

/// Whether a library such as "libomptarget" is in the process, in any version.
bool is_loaded(std::string_view stem);

/// Why libomp cannot stand in for libgomp with the code loaded now; empty if it can.
std::string replacement_fault();

/// Gives back the processors that libgomp's own start-up took from the initial thread.
void undo_libgomp_binding();

/// Throws if there is no libomp, or if it would break the program.
void preload_libomp(const keel_launch& launch);

extern const keel_doctor doctor_service;

}  // namespace keel::ompt
