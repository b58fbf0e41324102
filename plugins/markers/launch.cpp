#include "launch.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#include <optional>
#include <support/missing_shim.hpp>

namespace keel::markers {
namespace {

/// Runs the dynamic loader as a command. Returns what it printed, if it succeeded.
std::optional<std::string> ask_loader(std::vector<const char*> arguments, const char* variable) {
    Dl_info loader{};
    int ends[2];
    if (dladdr(reinterpret_cast<void*>(getauxval(AT_BASE)), &loader) == 0 ||
        pipe2(ends, O_CLOEXEC) != 0)
        return {};
    arguments.insert(arguments.begin(), loader.dli_fname);
    arguments.push_back(nullptr);
    std::vector<const char*> variables;
    for (char** given = environ; *given != nullptr; ++given) variables.push_back(*given);
    variables.insert(variables.end(), {variable, nullptr});

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    pid_t child = 0;
    const int error =
        posix_spawn(&child, loader.dli_fname, &actions, nullptr,
                    const_cast<char**>(arguments.data()), const_cast<char**>(variables.data()));
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);

    std::string output;
    char part[4096];
    for (ssize_t count = 0; (count = read(ends[0], part, sizeof part)) > 0;)
        output.append(part, static_cast<size_t>(count));
    close(ends[0]);
    int status = 0;
    if (error != 0 || waitpid(child, &status, 0) != child || status != 0) return {};
    return output;
}

/// What ldd would print, without its shell. No code of the program runs. The loader crashes if it
/// is asked to list a static program, hence the first question.
std::string libraries_of(const char* program) {
    if (!ask_loader({"--verify", program}, nullptr)) return {};
    return ask_loader({program}, "LD_TRACE_LOADED_OBJECTS=1").value_or("");
}

bool lacks_roctx(const char* program) {
    const std::string listing = libraries_of(program);
    for (size_t at = 0; (at = listing.find(" => not found", at + 1)) != std::string::npos;) {
        const std::string_view name = std::string_view(listing).substr(listing.rfind('\t', at) + 1);
        if (name.starts_with("libroctx64.so") || name.starts_with("librocprofiler-sdk-roctx.so"))
            return true;
    }
    return false;
}

}  // namespace

const char* prepare_launch(const keel_host* host, const keel_launch* launch) {
    return failure_of([&] {
        const bool replace = Host(host).option("replace_roctx").integer != 0;
        if (!replace && (launch->program == nullptr || !lacks_roctx(launch->program))) return;
        std::string path = support::beside_plugin("../roctx");
        if (const char* others = getenv("LD_LIBRARY_PATH"); others != nullptr && *others != '\0')
            path = replace ? path + ":" + others : others + (":" + path);
        launch->set_variable(launch, "LD_LIBRARY_PATH", path.c_str());
    });
}

}  // namespace keel::markers
