// Names Keel's tool library to Kokkos. This is all that a process without Kokkos gets.
#include <keel/environment.h>
#include <keel/ext/late_start.h>
#include <keel/ext/launch.h>
#include <keel/ext/recording.h>

#include <cstdio>
#include <keel/keel.hpp>

#include "events.hpp"
#include "link.hpp"

namespace keel::kokkos {
namespace {

constinit Link link{sizeof(Link), nullptr};

std::string tool_path() {
    Dl_info own{};
    if (dladdr(&link, &own) == 0) throw std::runtime_error("it cannot find its own file");
    const std::string file = own.dli_fname;
    if (file.find(';') != std::string::npos)
        throw std::runtime_error("Kokkos cannot load a tool whose path has a semicolon: " + file);
    return file.substr(0, file.rfind('/') + 1) + TOOL_FOLDER + std::string(tool_file);
}

std::string tool_before(const std::string& others) {
    return others.empty() ? tool_path() : tool_path() + ";" + others;
}

/// Whether the process is linked to a Kokkos of version 3.4 to 3.6. An older one would fence around
/// each loop for any tool, so it gets none.
bool has_old_kokkos() { return symbol(since_3_4) != nullptr && symbol(since_3_7) == nullptr; }

/// Those versions throw if their flag and their variable differ.
bool names_tool_by_flag() {
    FILE* file = fopen("/proc/self/cmdline", "re");
    if (file == nullptr) return false;
    bool found = false;
    char* word = nullptr;
    for (size_t room = 0; !found && getdelim(&word, &room, '\0', file) > 0;)
        found = std::string_view(word).starts_with("--kokkos-tools-library");
    free(word);
    fclose(file);
    return found;
}

/// Puts our tool before the user's. Each process does so afresh, since a script may have changed
/// either variable, and Kokkos must find them no more at odds than the user left them.
void offer_tool(bool is_old) {
    const char* old_value = getenv(old_variable);
    const std::string old_others = other_tools(old_value);
    const std::string others = other_tools(getenv(tools_variable));
    const bool user_set_old = !old_others.empty() || (old_value != nullptr && *old_value == '\0');
    const auto set = [&](const char* variable, bool is_needed, const std::string& after) {
        const std::string list = tool_before(after);
        const char* present = getenv(variable);
        if (present != nullptr ? is_needed && list == present : !is_needed) return;
        if (keel_set_variable(variable, is_needed ? list.c_str() : nullptr) != 0)
            throw std::runtime_error(std::string("it cannot set ") + variable);
    };
    set(tools_variable, !user_set_old || !others.empty(), others);
    set(old_variable, user_set_old || is_old, user_set_old ? old_others : others);
}

struct Kokkos {
    explicit Kokkos(Host host) {
        link.host = host.get();
        const bool is_old = host.option("before_3_7").integer != 0 || has_old_kokkos();
        if (!is_old || !names_tool_by_flag()) offer_tool(is_old);
    }
};

constexpr keel_option options[] = {
    option("before_3_7", KEEL_OPTION_BOOL, "false",
           "The program's Kokkos is older than 3.7, and is linked statically or opened later")};
/// A Kokkos that is linked statically shows no symbol, and reads the variable before any dlopen. So
/// a process may start late only if it has inherited the right value, which holds for no old
/// Kokkos.
int needs_only_new_variable(const keel_host* host) {
    return Host(host).option("before_3_7").integer == 0 && getenv(old_variable) == nullptr;
}

const char* prepare(const keel_host* host, const keel_launch* request) {
    return failure_of([&] {
        if (needs_only_new_variable(host) != 0)
            request->set_variable(request, tools_variable,
                                  tool_before(other_tools(getenv(tools_variable))).c_str());
    });
}

constexpr keel_launch_hook launch{sizeof(keel_launch_hook), prepare};
constexpr keel_late_start late_start{sizeof(keel_late_start), since_3_4,
                                     "KOKKOS_TOOLS_LIBS KOKKOS_PROFILE_LIBRARY",
                                     needs_only_new_variable};
constexpr keel_service provides[] = {{link_service, &link},
                                     {KEEL_LAUNCH_SERVICE, &launch},
                                     {KEEL_LATE_START_SERVICE, &late_start},
                                     {}};
constexpr const char* wants[] = {KEEL_RECORDING_SERVICE, nullptr};

constexpr PluginInfo info{
    .name = "kokkos",
    .version = KEEL_VERSION,
    .help = "Kokkos's loops, regions, deep copies, fences and allocations, under their labels",
    .flags = KEEL_PLUGIN_DEFAULT | KEEL_PLUGIN_DECLARES_LATE,
    .options = options,
    .events = all_events,
    .provides = provides,
    .wants = wants,
};

}  // namespace
}  // namespace keel::kokkos

KEEL_PLUGIN(keel::describe<keel::kokkos::Kokkos>(keel::kokkos::info))
