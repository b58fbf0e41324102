// What a plugin says when the program needed its shim, and only the core was preloaded.
#pragma once

#include <dlfcn.h>

#include <keel/cpp/plugin.hpp>
#include <string>

namespace keel::support {

/// A path from the folder of the calling plugin; it is left as it is if it does not exist.
inline std::string beside_plugin(const char* relative_path) {
    Dl_info plugin{};
    dladdr(reinterpret_cast<const void*>(&beside_plugin), &plugin);
    std::string path = plugin.dli_fname;
    path.replace(path.rfind('/') + 1, std::string::npos, relative_path);
    if (char* real = realpath(path.c_str(), nullptr)) {
        path = real;
        free(real);
    }
    return path;
}

/// With no launcher there is no summary, so this goes to standard error as well as into the trace.
inline void report_missing_shim(Host host, const std::string& library, const char* shim) {
    const std::string message = "the program uses " + library +
                                ", whose calls were not recorded: start it with keel run, or add " +
                                beside_plugin(shim) + " to LD_PRELOAD";
    host.log(KEEL_LOG_WARNING, message);
    host.note(message);
}

}  // namespace keel::support
