#include <fmt/format.h>
#include <unistd.h>

#include <config/suggest.hpp>
#include <csignal>
#include <cstring>

#include "child.hpp"
#include "closing.hpp"
#include "companions.hpp"
#include "export_target.hpp"
#include "launch.hpp"
#include "messages.hpp"
#include "program.hpp"

namespace keel::cli {
namespace {

namespace fs = std::filesystem;
namespace variable = config::variable;

struct RunOptions {
    Sources sources;
    bool quiet = false;
    std::vector<std::string> program;
};

std::map<std::string, std::string> environment_for(const Setup& setup, const Launch& launch) {
    std::vector<std::string> preloads = launch.preloads;
    // The user's come first: a sanitizer or an allocator insists on that.
    if (const std::string own = config::environment("LD_PRELOAD"); !own.empty())
        preloads.insert(preloads.begin(), own);
    std::map<std::string, std::string> variables = launch.variables;
    variables["LD_PRELOAD"] = config::joined(preloads, ":");
    variables[variable::settings] = setup.plugins.to_toml(false);
    if (variables[variable::settings].size() > (128 << 10) - 32)
        throw UsageError(
            "the settings come to more than 128 KiB, the most that a program can inherit");
    return variables;
}

std::string why_not_preloaded(const std::string& program) {
    const std::string obstacle = preload_obstacle(program);
    return obstacle.empty() ? ""
                            : program + " " + obstacle + ", so Keel cannot be preloaded into it";
}

std::string why_empty(const Setup& setup) {
    if (setup.settings.events["include"].given || setup.settings.events["exclude"].given)
        return "nothing that the program did passed the filter in [events]";
    std::vector<std::string> names;
    for (const loader::Plugin* plugin : setup.plugins.selected()) names.push_back(plugin->name());
    return names.empty()
               ? "no plugin is on"
               : "the program did nothing that these plugins trace: " + config::joined(names);
}

/// Empty if it succeeded.
std::string failure_of_program(const std::string& name, const Outcome& outcome,
                               std::optional<int64_t> rank) {
    const std::string who = rank ? fmt::format("{} on rank {}", name, *rank) : name;
    if (outcome.signal != 0)
        return fmt::format("{} ended by signal {} ({})", who, outcome.signal,
                           strsignal(outcome.signal));
    return outcome.status != 0 ? fmt::format("{} exited with status {}", who, outcome.status) : "";
}

/// What the user reads after interrupting the summary or an export.
std::string interruption_message(const fs::path& directory) {
    const char* erase_progress = isatty(STDERR_FILENO) != 0 ? "\r\033[K" : "";
    return fmt::format("{}keel: interrupted; the trace is whole: keel report {}\n", erase_progress,
                       for_shell(directory));
}

int run(const RunOptions& options) {
    InheritedDescriptors inherited;  // before a plugin can open one of its own
    if (options.sources.directory == "-")
        throw UsageError("a trace is a folder, and cannot go to standard output; give -o a path");
    Setup setup(options.sources);
    const std::string& name = options.program.front();
    const std::string program = find_program(name);
    Launch launch(setup, program);
    const std::vector<Exporter> exporters = Exporter::configured(setup);
    if (program.empty()) {
        std::error_code ignored;
        say(name + (fs::exists(name, ignored) ? ": not found on PATH; did you mean ./" + name + "?"
                                              : ": not found"));
        return 127;
    }
    Invocation invocation{.path = program,
                          .arguments = options.program,
                          .variables = environment_for(setup, launch),
                          .prints_summary = !options.quiet};
    // A directory that is named after the run is new, so any name for the run will do here.
    check_room_for(exporters, setup.settings.directory_for(program, "new-run"));

    Launcher launcher(std::move(inherited));
    const RunDirectory run_directory(setup.settings, program);
    invocation.variables[variable::run] = run_directory.run();
    invocation.variables[variable::directory] = run_directory.directory();
    unsetenv(variable::disable);
    Companions companions(setup, run_directory.directory(), launch.notices);
    Outcome outcome;
    for (uint32_t pass = 0; pass < launch.passes && outcome.status == 0; ++pass) {
        if (launch.passes > 1) invocation.variables["KEEL_PASS"] = std::to_string(pass);
        invocation.is_last = pass + 1 == launch.passes;
        outcome = launcher.run(invocation, companions);
    }
    if (outcome.start_error != 0) {
        say(fmt::format("cannot run {}: {}", program, std::strerror(outcome.start_error)));
        run_directory.abandon();
        return outcome.status;
    }

    // From here on only an interruption may change the exit status.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    try {
        const std::string failure = failure_of_program(name, outcome, run_directory.rank());
        // Of a job's launchers only the last prints a summary, and the job may be killed before.
        if (outcome.signal != 0 && run_directory.rank() && !options.quiet) say(failure);
        const analysis::Analysers analysers = setup.analysers();
        const Closing closing{run_directory,    exporters,
                              analysers,        setup.own_code(),
                              options.quiet,    options.program,
                              failure,          launch.notices,
                              why_empty(setup), why_not_preloaded(program)};
        closing.close_trace();
        launcher.allow_interruption(
            outcome, options.quiet ? "" : interruption_message(run_directory.directory()));
        closing.summarise_and_export();
    } catch (const std::exception& error) {
        say(error.what());
    }
    if (outcome.signal == SIGINT) die_of(SIGINT);
    return outcome.status;
}

}  // namespace

void add_run(Command& keel) {
    static RunOptions options;
    Command command =
        keel.subcommand("run", "Run a program, record it, and say where its time went");
    options.sources.add_options(command);
    command.option("-o,--output", "DIR", options.sources.directory, "the trace directory");
    command.option("-f,--format", "FORMAT,...", options.sources.formats,
                   "what to export at the end, or none");
    command.flag("-q,--quiet", options.quiet, "print no summary");
    command.rest("PROGRAM", options.program, "the program to run");
    command.action([] { return run(options); });
}

}  // namespace keel::cli
