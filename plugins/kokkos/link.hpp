// What the plugin and its tool library share. They are always built together.
#pragma once

#include <dlfcn.h>
#include <keel/plugin.h>

#include <algorithm>
#include <string>
#include <string_view>

namespace keel::kokkos {

inline constexpr const char* link_service = "keel.kokkos-tool/0";

struct Link {
    uint32_t size;
    const keel_host* host;
};

inline constexpr std::string_view tool_file = "/libkeel-kokkos.so";

/// Each holds libraries with semicolons between them. Kokkos loads the first, which may load the
/// next. Before version 3.7 it reads only the old one. Since then it warns if the old one is set,
/// and aborts if both are and they differ.
inline constexpr const char* tools_variable = "KOKKOS_TOOLS_LIBS";
inline constexpr const char* old_variable = "KOKKOS_PROFILE_LIBRARY";

/// Such a list, without the tool of this or any other Keel.
inline std::string other_tools(const char* list) {
    std::string others;
    for (std::string_view rest = list != nullptr ? list : ""; !rest.empty();) {
        const std::string_view library = rest.substr(0, rest.find(';'));
        rest.remove_prefix(std::min(rest.size(), library.size() + 1));
        if (library.empty() || library.ends_with(tool_file)) continue;
        if (!others.empty()) others += ';';
        others += library;
    }
    return others;
}

/// Functions that came with these versions of Kokkos.
inline constexpr const char* since_3_4 = "_ZN6Kokkos5Tools9parseArgsEiPPc";
inline constexpr const char* since_3_7 = "_ZN6Kokkos10initializeERKNS_22InitializationSettingsE";

inline void* symbol(const char* name, void* library = RTLD_DEFAULT) {
    void* found = dlsym(library, name);
    if (found == nullptr) dlerror();  // the program's next dlerror() must not find ours
    return found;
}

}  // namespace keel::kokkos
