#include <fmt/format.h>

#include <config/suggest.hpp>
#include <loader/late_start.hpp>

#include "launch.hpp"
#include "messages.hpp"
#include "services.hpp"

namespace keel::cli {
namespace {

int print_environment(const Sources& sources) {
    Setup setup(sources);
    Launch launch(setup, {});
    for (const std::string& notice : launch.notices) say(notice);
    if (launch.passes > 1)
        fmt::print(stderr, "keel: this config needs {} runs, which only keel run makes\n",
                   launch.passes);

    if (!setup.file.empty()) {
        if (!std::filesystem::is_regular_file(setup.file))
            throw UsageError(setup.file + " is not a regular file, and each program must read it");
        launch.variables[config::variable::config] = std::filesystem::absolute(setup.file);
    }
    loader::pass_on_late_start(
        setup.plugins, {.library_dir = installation_prefix() / "lib", .config_file = setup.file},
        launch.variables);
    for (const auto& [name, value] : launch.variables)
        fmt::print("export {}={}\n", name, shell_quoted(value));
    fmt::print("export LD_PRELOAD=\"${{LD_PRELOAD:+$LD_PRELOAD:}}\"{}\n",
               shell_quoted(config::joined(launch.preloads, ":")));
    return 0;
}

}  // namespace

void add_env(Command& keel) {
    static Sources sources;
    Command command =
        keel.subcommand("env", "Print shell exports that trace what follows: eval \"$(keel env)\"");
    sources.add_file_option(command);
    command.action([] { return print_environment(sources); });
}

}  // namespace keel::cli
