#include <fmt/core.h>
#include <unistd.h>

#include <analysis/report.hpp>
#include <config/suggest.hpp>
#include <csignal>

#include "child.hpp"
#include "exporting.hpp"
#include "launch.hpp"
#include "program.hpp"
#include "progress.hpp"
#include "run_share.hpp"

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

/// As short as it can be, and ready to paste into a shell.
std::string for_shell(const fs::path& path) {
    const std::string relative = path.lexically_proximate(fs::current_path());
    return shell_quoted(relative.starts_with("..") || relative.starts_with('-') ? path.string()
                                                                                : relative);
}

std::map<std::string, std::string> environment_for(const Setup& setup, const Launch& launch,
                                                   const RunShare& share) {
    std::vector<std::string> preloads = launch.preloads;
    // The user's come first: a sanitizer or an allocator insists on that.
    if (const std::string own = config::environment("LD_PRELOAD"); !own.empty())
        preloads.insert(preloads.begin(), own);
    std::map<std::string, std::string> variables = launch.variables;
    variables["LD_PRELOAD"] = config::joined(preloads, ":");
    variables[variable::settings] = setup.plugins.to_toml(false);
    variables[variable::run] = share.run();
    variables[variable::directory] = share.directory();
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

void summarise(trace::Reader& reader, const Setup& setup, const Launch& launch,
               const std::string& program) {
    analysis::Report report = [&] {
        const ProgressLine progress(reader, "summarising");
        return analysis::make_report(reader);
    }();
    report.notices.insert(report.notices.begin(), launch.notices.begin(), launch.notices.end());
    if (report.processes == 0 && report.notices.empty())
        report.notices.push_back(why_empty(setup, program));
    say("keel: " + analysis::to_summary(report, analysis::terminal_width(STDERR_FILENO)) + "\n");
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

    const RunShare share(setup.settings, program);
    auto variables = environment_for(setup, launch, share);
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
        for (const std::string& problem : trace::close_trace(share.directory(), share.rank()))
            say("keel: " + problem + "\n");
        if (!share.leave()) return outcome.status;

        trace::Reader reader(share.directory());
        if (!options.quiet) {
            summarise(reader, setup, launch, program);
            say(fmt::format("keel: trace in {0}; for more: keel report {0}\n",
                            for_shell(share.directory())));
        }
        for (const Exporter& exporter : exporters) {
            const fs::path path = share.directory() / exporter.file_name();
            exporter.write(reader, path, !options.quiet);
            if (!options.quiet)
                say(fmt::format("keel: {} export in {}\n", exporter.format(), for_shell(path)));
        }
        reader.store_locations();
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
