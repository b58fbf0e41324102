// The entry point of a built-in exporter.
#pragma once

#include <keel/cpp/plugin.hpp>
#include <keel/cpp/trace.hpp>

namespace keel::exporting {

using Export = void (*)(Host, const keel_trace&, const std::string& path);

template <Export write>
const char* run_export(const keel_host* host, const keel_trace* trace, const char* path) {
    return failure_of([=] { write(host, *trace, path); });
}

}  // namespace keel::exporting

/// Defines the plugin "export-FORMAT". `write` is a keel::exporting::Export, and may throw. Further
/// arguments go to its PluginInfo, as `.options = options` does.
#define KEEL_BUILTIN_EXPORTER(format, write, file_name, to_stdout, help_text, ...)        \
    constexpr keel_exporter exporter{sizeof(keel_exporter), to_stdout, file_name,         \
                                     keel::exporting::run_export<write>};                 \
    constexpr keel_service services[] = {{KEEL_EXPORTER_SERVICE(format), &exporter}, {}}; \
    KEEL_PLUGIN(keel::describe({.name = "export-" format,                                 \
                                .version = KEEL_VERSION,                                  \
                                .help = help_text,                                        \
                                .flags = KEEL_PLUGIN_OFFLINE,                             \
                                __VA_ARGS__ __VA_OPT__(, ).provides = services}))
