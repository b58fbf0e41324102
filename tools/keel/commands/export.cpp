#include <unistd.h>

#include "cut.hpp"
#include "export_links.hpp"
#include "export_target.hpp"
#include "messages.hpp"

namespace keel::cli {
namespace {

struct ExportOptions {
    Sources sources;
    std::string directory;
    std::string format = "perfetto";
    std::string output;
    CutOptions cut;
};

int export_trace(const ExportOptions& options) {
    Setup setup(options.sources);
    setup.plugins.select();
    const Exporter exporter(setup.plugins, setup.format_named(options.format), "-f", setup.file);
    const bool to_stdout = options.output == "-";
    if (to_stdout && !exporter.writes_to_stdout())
        throw UsageError(options.format + " cannot go to standard output; give -o a path");

    const auto reader =
        with_links(options.cut.open(options.directory, false), options.cut.cut(false),
                   setup.own_code(), [&] { return setup.analysers(); });
    const ExportTarget target = options.output.empty()
                                    ? ExportTarget::in_trace(exporter, options.directory)
                                    : ExportTarget::named(exporter, options.output);
    target.write(*reader, !to_stdout || isatty(STDOUT_FILENO) == 0);
    for (const auto& problems : {reader->damage(), reader->symbol_problems()})
        for (const std::string& problem : problems) say(problem);
    if (reader->view().process_count == 0 && !reader->sampled_processes().empty() &&
        !reader->gave_samples() && reader->cut().ranks.empty())
        say("the trace has only samples, which this export leaves out; try -f pprof or -f folded");
    if (options.output.empty()) say(options.format + " export in " + target.path());
    return 0;
}

}  // namespace

void add_export(Command& keel) {
    static ExportOptions options;
    Command command = keel.subcommand("export", "Write a trace in another tool's format");
    command.positional("DIR", options.directory, "the trace");
    command.option("-f,--format", "FORMAT", options.format,
                   "perfetto (the default), jsonl, or any that keel plugins lists");
    command.option("-o,--output", "PATH", options.output,
                   "where; - is standard output; by default inside DIR");
    options.sources.add_file_option(command);
    options.sources.add_setting_option(command);
    options.cut.add_to(command);
    command.action([] { return export_trace(options); });
}

}  // namespace keel::cli
