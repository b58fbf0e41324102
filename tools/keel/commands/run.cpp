#include <fmt/format.h>

#include <config/suggest.hpp>
#include <csignal>
#include <cstring>

#include "child.hpp"
#include "closing.hpp"
#include "launch.hpp"
#include "program.hpp"

namespace keel::cli {
namespace {

namespace fs = std::filesystem;
namespace variable = config::variable;

struct Options {
    Sources sources;
    bool quiet = false;
    std::vector<std::string> program;
};

void say(const std::string& text) { std::fputs(text.c_str(), stderr); }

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

std::string why_empty(const Setup& setup, const std::string& program) {
    if (const std::string obstacle = preload_obstacle(program); !obstacle.empty())
        return program + " " + obstacle + ", so Keel cannot be preloaded into it";
    if (setup.settings.events["include"].given || setup.settings.events["exclude"].given)
        return "nothing that the program did passed the filter in [events]";
    std::vector<std::string> names;
    for (const loader::Plugin* plugin : setup.plugins.selected()) names.push_back(plugin->name());
    return names.empty()
               ? "no plugin is on"
               : "the program did nothing that these plugins trace: " + config::joined(names);
}

int run(const Options& options) {
    Setup setup(options.sources);
    const std::string program = find_program(options.program.front());
    const Launch launch(setup, program);
    const std::vector<Exporter> exporters = Exporter::configured(setup);
    if (program.empty()) {
        say(fmt::format("keel: {}: {}\n", options.program.front(),
                        fs::exists(options.program.front())
                            ? "not found on PATH; did you mean ./" + options.program.front() + "?"
                            : "not found"));
        return 127;
    }

    auto variables = environment_for(setup, launch);
    const RunShare share(setup.settings, program);
    variables[variable::run] = share.run();
    variables[variable::directory] = share.directory();
    unsetenv(variable::disable);
    Outcome outcome;
    for (uint32_t pass = 0; pass < launch.passes && outcome.status == 0; ++pass) {
        if (launch.passes > 1) variables["KEEL_PASS"] = std::to_string(pass);
        outcome = run_child(program, options.program, variables);
    }
    if (outcome.start_error != 0) {
        say(fmt::format("keel: cannot run {}: {}\n", program, std::strerror(outcome.start_error)));
        share.abandon();
        return outcome.status;
    }

    // From here on nothing may change the exit status.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    try {
        if (outcome.signal != 0 && !options.quiet)
            say(fmt::format("keel: {} ended by signal {} ({})\n", options.program.front(),
                            outcome.signal, strsignal(outcome.signal)));
        Closing{share, exporters, options.quiet, launch.notices, why_empty(setup, program)}.run();
    } catch (const std::exception& error) {
        say(fmt::format("keel: {}\n", error.what()));
    }
    return outcome.status;
}

}  // namespace

void add_run(Command& keel) {
    static Options options;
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
