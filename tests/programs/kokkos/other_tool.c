/* Another Kokkos tool, which prints what it hears. The "loops" one hears only parallel_for, and the
 * "declining" one asks for no fences. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct {
    char name[64];
} space;

static uint64_t handles = 100;

void kokkosp_finalize_library(void) { puts("finalize"); }
void kokkosp_begin_parallel_for(const char* label, uint32_t device, uint64_t* handle) {
    printf("begin %s %u\n", label, device);
    *handle = ++handles;
}
void kokkosp_end_parallel_for(uint64_t handle) { printf("end %lu\n", handle); }

#ifndef IS_loops
/* These call the tool's own exported functions, which Keel's must not replace. */
#define AS_FOR(name)                                                                  \
    void kokkosp_begin_##name(const char* label, uint32_t device, uint64_t* handle) { \
        kokkosp_begin_parallel_for(label, device, handle);                            \
    }                                                                                 \
    void kokkosp_end_##name(uint64_t handle) { kokkosp_end_parallel_for(handle); }
AS_FOR(parallel_reduce)
AS_FOR(parallel_scan)
AS_FOR(fence)

void kokkosp_parse_args(int count, char** words) { printf("word %s\n", words[count - 1]); }
void kokkosp_push_profile_region(const char* label) { printf("push %s\n", label); }
void kokkosp_pop_profile_region(void) { puts("pop"); }
void kokkosp_profile_event(const char* label) { printf("event %s\n", label); }
void kokkosp_allocate_data(space in, const char* label, const void* at, uint64_t bytes) {
    printf("allocate %s %s %d %lu\n", in.name, label, at != NULL, bytes);
}
void kokkosp_deallocate_data(space in, const char* label, const void* at, uint64_t bytes) {
    printf("free %s %s %d %lu\n", in.name, label, at != NULL, bytes);
}
void kokkosp_begin_deep_copy(space to, const char* to_label, const void* to_address, space from,
                             const char* from_label, const void* from_address, uint64_t bytes) {
    printf("copy %s %s %s %s %d %lu\n", to.name, to_label, from.name, from_label,
           to_address != from_address, bytes);
}
void kokkosp_end_deep_copy(void) { puts("copied"); }
void kokkosp_create_profile_section(const char* label, uint32_t* number) {
    printf("section %s\n", label);
    *number = (uint32_t)++handles;
}
void kokkosp_start_profile_section(uint32_t number) { printf("start %u\n", number); }
void kokkosp_stop_profile_section(uint32_t number) { printf("stop %u\n", number); }
void kokkosp_destroy_profile_section(uint32_t number) { printf("destroy %u\n", number); }
#endif

#ifdef IS_declining
void kokkosp_request_tool_settings(uint32_t count, bool* requires_global_fencing) {
    if (count > 0) *requires_global_fencing = false;
}
#endif
