// The functions that Kokkos looks for in its tool. Kokkos loads only one, so each of these also
// calls the user's own tool, as Kokkos would have.
#include <type_traits>

#include "other_tool.hpp"
#include "recorder.hpp"

namespace keel::kokkos {
namespace {

using Begin = void(const char* label, uint32_t device, uint64_t* handle);
using End = void(uint64_t handle);
using Memory = void(MemorySpace, const char* label, const void* address, uint64_t bytes);
using Function = void();

/// The first members of Kokkos_Tools_ToolSettings and Kokkos_Tools_ToolProgrammingInterface.
struct Settings {
    bool requires_global_fencing;
};
struct Actions {
    void (*fence)(uint32_t device);
    Function* later[31];
};

const OtherTool other_tool;

/// Its functions, each of which may be null.
struct OtherFunctions {
#define FIND(name, ...)                    \
    std::add_pointer_t<__VA_ARGS__> name = \
        reinterpret_cast<decltype(name)>(other_tool.function(#name))
    FIND(init_library, void(int, uint64_t, uint32_t, void*));
    FIND(request_tool_settings, void(uint32_t, Settings*));
    FIND(provide_tool_programming_interface, void(uint32_t, Actions));
    FIND(begin_parallel_for, Begin);
    FIND(begin_parallel_reduce, Begin);
    FIND(begin_parallel_scan, Begin);
    FIND(begin_fence, Begin);
    FIND(end_parallel_for, End);
    FIND(end_parallel_reduce, End);
    FIND(end_parallel_scan, End);
    FIND(end_fence, End);
    FIND(push_profile_region, void(const char*));
    FIND(pop_profile_region, void());
    FIND(profile_event, void(const char*));
    FIND(allocate_data, Memory);
    FIND(deallocate_data, Memory);
    FIND(begin_deep_copy, void(MemorySpace, const char*, const void*, MemorySpace, const char*,
                               const void*, uint64_t));
    FIND(end_deep_copy, void());
    FIND(create_profile_section, void(const char*, uint32_t*));
    FIND(start_profile_section, void(uint32_t));
    FIND(stop_profile_section, void(uint32_t));
    FIND(destroy_profile_section, void(uint32_t));
#undef FIND
};
const OtherFunctions other;
/// Version 3.4 neither starts the program's own callbacks nor fences for them.
constinit bool starts_other = true;

/// Unless its tool declines, Kokkos fences before each function for a loop or a region that the
/// tool has. We always decline, and ask for just the fences that the other tool would have had.
constinit bool fences_for_other = false;
constinit decltype(Actions::fence) ask_for_fence = nullptr;
constinit thread_local bool is_asking = false;
/// Kokkos's label for the fences that it adds, by which tools know to ignore them.
constexpr const char* added_fence =
    "Kokkos::Tools::invoke_kokkosp_callback: Kokkos Profile Tool Fence";

void fence_before(bool other_has_function) {
    if (!other_has_function || !fences_for_other || ask_for_fence == nullptr) return;
    is_asking = true;
    ask_for_fence(0);
    is_asking = false;
}

template <class Type, class... Arguments>
void call(Type* function, Arguments... arguments) {
    if (function != nullptr) function(arguments...);
}

// Our spans lie inside the other tool's calls, so that its time is not the loop's.
void begin_loop(Loop loop, Begin* others, const char* label, uint32_t device, uint64_t* handle) {
    fence_before(others != nullptr);
    call(others, label, device, handle);
    record::begin_loop(loop, label, device);
}

void end_loop(End* others, uint64_t handle) {
    fence_before(others != nullptr);
    record::end_operation();
    call(others, handle);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

/// `place` is the tool's in the list. One that loads the next, as the sampler does, goes by it.
void kokkosp_init_library(int place, uint64_t version, uint32_t device_count, void* devices) {
    record::start();
    constexpr uint64_t version_3_5 = 20210623;
    starts_other = other_tool.is_library() || version >= version_3_5;
    if (other_tool.is_library()) ++place;
    if (starts_other) call(other.init_library, place, version, device_count, devices);
}

void kokkosp_request_tool_settings(uint32_t count, Settings* settings) {
    if (starts_other) call(other.request_tool_settings, count, settings);
    fences_for_other = starts_other && settings->requires_global_fencing;
    settings->requires_global_fencing = false;
}

void kokkosp_provide_tool_programming_interface(uint32_t count, Actions actions) {
    ask_for_fence = actions.fence;
    if (starts_other) call(other.provide_tool_programming_interface, count, actions);
}

void kokkosp_begin_parallel_for(const char* label, uint32_t device, uint64_t* handle) {
    begin_loop(Loop::parallel_for, other.begin_parallel_for, label, device, handle);
}
void kokkosp_begin_parallel_reduce(const char* label, uint32_t device, uint64_t* handle) {
    begin_loop(Loop::parallel_reduce, other.begin_parallel_reduce, label, device, handle);
}
void kokkosp_begin_parallel_scan(const char* label, uint32_t device, uint64_t* handle) {
    begin_loop(Loop::parallel_scan, other.begin_parallel_scan, label, device, handle);
}
void kokkosp_end_parallel_for(uint64_t handle) { end_loop(other.end_parallel_for, handle); }
void kokkosp_end_parallel_reduce(uint64_t handle) { end_loop(other.end_parallel_reduce, handle); }
void kokkosp_end_parallel_scan(uint64_t handle) { end_loop(other.end_parallel_scan, handle); }

void kokkosp_begin_fence(const char* label, uint32_t device, uint64_t* handle) {
    if (is_asking) label = added_fence;
    call(other.begin_fence, label, device, handle);
    record::begin_fence(label, device);
}
void kokkosp_end_fence(uint64_t handle) {
    record::end_operation();
    call(other.end_fence, handle);
}

void kokkosp_begin_deep_copy(MemorySpace dst_space, const char* dst_label, const void* dst,
                             MemorySpace src_space, const char* src_label, const void* src,
                             uint64_t bytes) {
    call(other.begin_deep_copy, dst_space, dst_label, dst, src_space, src_label, src, bytes);
    record::begin_deep_copy(dst_space, dst_label, dst, src_space, src_label, src, bytes);
}
void kokkosp_end_deep_copy() {
    record::end_operation();
    call(other.end_deep_copy);
}

void kokkosp_push_profile_region(const char* label) {
    fence_before(other.push_profile_region != nullptr);
    call(other.push_profile_region, label);
    record::push_region(label);
}
void kokkosp_pop_profile_region() {
    fence_before(other.pop_profile_region != nullptr);
    record::pop_region();
    call(other.pop_profile_region);
}

void kokkosp_profile_event(const char* label) {
    record::mark(label);
    call(other.profile_event, label);
}

void kokkosp_allocate_data(MemorySpace space, const char* label, const void* at, uint64_t bytes) {
    record::memory(true, space, label, at, bytes);
    call(other.allocate_data, space, label, at, bytes);
}
void kokkosp_deallocate_data(MemorySpace space, const char* label, const void* at, uint64_t bytes) {
    record::memory(false, space, label, at, bytes);
    call(other.deallocate_data, space, label, at, bytes);
}

void kokkosp_create_profile_section(const char* label, uint32_t* number) {
    uint32_t others_number = 0;
    call(other.create_profile_section, label, &others_number);
    *number = record::create_section(label, others_number);
}
void kokkosp_start_profile_section(uint32_t number) {
    call(other.start_profile_section, record::others_number(number));
    record::start_section(number);
}
void kokkosp_stop_profile_section(uint32_t number) {
    record::stop_section(number);
    call(other.stop_profile_section, record::others_number(number));
}
void kokkosp_destroy_profile_section(uint32_t number) {
    call(other.destroy_profile_section, record::others_number(number));
    record::destroy_section(number);
}

// Keel has no use for the rest, and Kokkos behaves differently if a tool merely has some of them.
// As indirect functions, they give Kokkos's dlsym the other tool's function, or null.
#define PASS_ON(name)                                                               \
    static Function* const others_##name =                                          \
        reinterpret_cast<Function*>(other_tool.function(#name));                    \
    [[gnu::visibility("hidden")]] Function* find_##name() { return others_##name; } \
    void kokkosp_##name() __attribute__((ifunc("find_" #name)))
PASS_ON(finalize_library);
PASS_ON(parse_args);
PASS_ON(print_help);
PASS_ON(declare_metadata);
PASS_ON(dual_view_sync);
PASS_ON(dual_view_modify);
PASS_ON(declare_input_type);
PASS_ON(declare_output_type);
PASS_ON(request_values);
PASS_ON(begin_context);
PASS_ON(end_context);
PASS_ON(declare_optimization_goal);
#undef PASS_ON

}  // extern "C"
#pragma GCC visibility pop

}  // namespace keel::kokkos
