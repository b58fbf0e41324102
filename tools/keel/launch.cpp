#include "launch.hpp"

#include <keel/ext/launch.h>

#include <algorithm>
#include <cstring>

#include "event_patterns.hpp"
#include "services.hpp"

namespace keel::cli {
namespace {

struct Request : keel_launch {
    Launch* launch;
    std::string plugin;

    static const Request& of(const keel_launch* request) {
        return *static_cast<const Request*>(request);
    }
};

constexpr keel_launch functions{
    .size = sizeof(keel_launch),
    .preload = [](const keel_launch* self,
                  const char* path) { Request::of(self).launch->preloads.emplace_back(path); },
    .set_variable = [](const keel_launch* self, const char* name,
                       const char* value) { Request::of(self).launch->variables[name] = value; },
    .notice =
        [](const keel_launch* self, const char* message) {
            Request::of(self).launch->notices.push_back(Request::of(self).plugin + ": " + message);
        },
    .repeat =
        [](const keel_launch* self, uint32_t count) {
            uint32_t& passes = Request::of(self).launch->passes;
            passes = std::max(passes, count);
        },
};

/// LD_PRELOAD splits at spaces, and LD_LIBRARY_PATH does not. Adds the library's folder to the
/// latter, and returns its bare name.
std::string by_search_path(const std::filesystem::path& library,
                           std::map<std::string, std::string>& variables) {
    const char* name = "LD_LIBRARY_PATH";
    std::string& folders = variables.try_emplace(name, config::environment(name)).first->second;
    const std::string folder = library.parent_path();
    if (!folders.ends_with(folder)) folders += (folders.empty() ? "" : ":") + folder;
    return library.filename();
}

}  // namespace

Launch::Launch(Setup& setup, const std::string& program)
    : preloads{installation_prefix() / "lib/libkeel.so"} {
    setup.plugins.select();
    check_event_patterns(setup);
    std::vector<std::string> formats;
    for (const std::string& word : setup.settings.output["formats"].items)
        formats.push_back(setup.format_named(word));
    setup.settings.output.respell("formats", formats);
    variables = setup.plugins.variables();
    // Or a program that GCC built with AddressSanitizer refuses to start under any LD_PRELOAD. The
    // order matters only for functions that it intercepts, and Keel defines none of them.
    const std::string asan = config::environment("ASAN_OPTIONS");
    variables["ASAN_OPTIONS"] = "verify_asan_link_order=0" + (asan.empty() ? "" : ":" + asan);
    for (const loader::Plugin* plugin : setup.plugins.selected()) {
        if (const char* shim = plugin->info().shim)
            preloads.push_back((plugin->file().parent_path() / shim).lexically_normal());
        const auto* hook =
            static_cast<const keel_launch_hook*>(plugin->service_table(KEEL_LAUNCH_SERVICE));
        if (hook == nullptr) continue;
        Request request{functions, this, plugin->name()};
        request.program = program.empty() ? nullptr : program.c_str();
        if (const char* refusal = hook->prepare(plugin->host(), &request))
            throw UsageError(plugin->name() + ": " + refusal);
    }
    for (std::string& path : preloads) {
        if (!std::filesystem::exists(path)) throw std::runtime_error(path + " is missing");
        if (path.find_first_of(":;") != std::string::npos)
            throw UsageError("LD_PRELOAD cannot name " + path +
                             ", which has a colon or a semicolon in it: move it");
        if (path.find(' ') != std::string::npos) path = by_search_path(path, variables);
    }
}

std::string shell_quoted(const std::string& word) {
    const auto plain = [](unsigned char c) {
        return std::isalnum(c) != 0 || std::strchr("_-+./:,@", c) != nullptr;
    };
    if (!word.empty() && std::all_of(word.begin(), word.end(), plain)) return word;
    std::string quoted = "'";
    for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
    return quoted + "'";
}

}  // namespace keel::cli
