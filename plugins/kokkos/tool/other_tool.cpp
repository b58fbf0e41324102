#include "other_tool.hpp"

#include <cstdio>
#include <cstdlib>
#include <keel/cpp/plugin.hpp>

#include "link.hpp"

namespace keel::kokkos {
namespace {

// clang-format off
constexpr std::string_view order_of_callbacks[] = {
    "init_library", "finalize_library", "parse_args", "print_help", "begin_parallel_for",
    "end_parallel_for", "begin_parallel_reduce", "end_parallel_reduce", "begin_parallel_scan",
    "end_parallel_scan", "push_profile_region", "pop_profile_region", "allocate_data",
    "deallocate_data", "create_profile_section", "start_profile_section", "stop_profile_section",
    "destroy_profile_section", "profile_event", "begin_deep_copy", "end_deep_copy", "begin_fence",
    "end_fence", "dual_view_sync", "dual_view_modify", "declare_metadata",
    "provide_tool_programming_interface", "request_tool_settings",
    "", "", "", "", "", "", "", "", "",
    "declare_output_type", "declare_input_type", "request_values", "begin_context", "end_context",
    "declare_optimization_goal"};
// clang-format on

}  // namespace

OtherTool::OtherTool() noexcept {
    failure_of([&] {
        const char* old_list = getenv(old_variable);
        const std::string list =
            other_tools(old_list != nullptr ? old_list : getenv(tools_variable));
        if (!list.empty()) {
            library_ = dlopen(list.substr(0, list.find(';')).c_str(), RTLD_NOW | RTLD_GLOBAL);
            if (library_ != nullptr) return;
            fprintf(stderr, "keel: kokkos: cannot load the other Kokkos tool: %s\n", dlerror());
        }
        void* get = symbol("_ZN6Kokkos5Tools12Experimental13get_callbacksEv");
        if (get != nullptr && symbol(since_3_4) != nullptr)
            programs_ = reinterpret_cast<Callbacks (*)()>(get)();
    });
}

void* OtherTool::function(const char* name) const {
    if (library_ == nullptr)
        return programs_
            .functions[std::ranges::find(order_of_callbacks, name) - order_of_callbacks];
    char whole_name[64];
    snprintf(whole_name, sizeof whole_name, "kokkosp_%s", name);
    return symbol(whole_name, library_);
}

}  // namespace keel::kokkos
