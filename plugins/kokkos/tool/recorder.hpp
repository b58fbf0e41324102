// Turns what Kokkos reports into events. Kokkos has one handle for each loop and fence, and that
// is left to the other tool, so the open ones are kept here.
#pragma once

#include <cstdint>

namespace keel::kokkos {

/// Kokkos_Profiling_SpaceHandle. A name of 63 letters may lack its NUL.
struct MemorySpace {
    char name[64];
};

enum class Loop { parallel_for, parallel_reduce, parallel_scan };

/// These record nothing unless `start` has found the plugin.
namespace record {

void start();

void begin_loop(Loop loop, const char* label, uint32_t device);
void begin_fence(const char* label, uint32_t device);
void begin_deep_copy(const MemorySpace& dst_space, const char* dst_label, const void* dst,
                     const MemorySpace& src_space, const char* src_label, const void* src,
                     uint64_t bytes);
/// Ends the innermost of those three.
void end_operation();

void push_region(const char* label);
void pop_region();
void mark(const char* label);
void memory(bool is_allocated, const MemorySpace& space, const char* label, const void* address,
            uint64_t bytes);

/// Returns the number that Kokkos is to keep for the section, in place of the other tool's.
uint32_t create_section(const char* label, uint32_t others_number);
uint32_t others_number(uint32_t number);
void start_section(uint32_t number);
void stop_section(uint32_t number);
void destroy_section(uint32_t number);

}  // namespace record
}  // namespace keel::kokkos
