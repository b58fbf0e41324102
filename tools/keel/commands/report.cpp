#include <unistd.h>

#include <analysis/html.hpp>
#include <base/output.hpp>

#include "cut.hpp"
#include "export_target.hpp"
#include "launch.hpp"
#include "progress.hpp"
#include "setup.hpp"
#include "shared_reading.hpp"

namespace keel::cli {
namespace {

struct Options {
    std::string directory;
    Sources sources;
    CutOptions cut;
    bool json = false;
    std::string html;
    bool no_source = false;
    uint64_t rows = 20;
};

void write_page(const Options& options, const analysis::AnalysedTrace& trace) {
    std::string command = "keel export " + shell_quoted(options.directory) + " -f perfetto";
    for (const std::string& ranks : options.cut.ranks) command += " --rank " + shell_quoted(ranks);
    const std::string page = [&] {
        const ProgressLine progress(trace.reader, "drawing");
        return to_html(trace, {command, !options.no_source});
    }();
    base::StagedFile file(options.html);
    file.write(page);
    file.commit();
}

int show(const Options& options, analysis::AnalysedTrace trace) {
    analysis::Report& result = trace.report;
    if (!options.cut.kinds.empty())
        result.notices.emplace_back("figures that come from kinds outside --kind show as 0");
    if (!options.html.empty()) {
        write_page(options, trace);
        return 0;
    }
    const std::string text =
        options.json ? analysis::to_json(result)
                     : analysis::to_text(result, analysis::terminal_width(STDOUT_FILENO),
                                         options.rows != 0 ? options.rows : SIZE_MAX);
    std::fputs(text.c_str(), stdout);
    return 0;
}

int report(const Options& options) {
    if (options.json && !options.html.empty())
        throw UsageError("choose --json or --html, not both");
    if (options.no_source && options.html.empty())
        throw UsageError("--no-source goes with --html, since only the page quotes source text");
    if (!options.html.empty()) refuse_trace_file(options.html);
    const auto setup = setup_for_reading(options.sources);
    const analysis::Analysers analysers = setup->analysers();
    std::unique_ptr<trace::Reader> reader;
    const auto open = [&]() -> trace::Reader& {
        reader = options.cut.open(options.directory, true);
        reader->set_own_code(setup->own_code());
        return *reader;
    };
    const auto as_task = [&](Tasks& tasks) {
        std::optional<analysis::Share> whole = read_together(tasks, analysers, open);
        return whole ? show(options, {*reader, analysers, std::move(*whole)}) : 0;
    };
    if (const std::optional<int> status = Tasks::run_together(as_task)) return *status;

    return show(options, [&] {
        const ProgressLine progress(open(), "reading");
        return analysis::AnalysedTrace(*reader, analysers);
    }());
}

}  // namespace

void add_report(Command& keel) {
    static Options options;
    Command command = keel.subcommand("report", "Say where the time went in a trace");
    command.positional("DIR", options.directory, "the trace");
    options.sources.add_file_option(command);
    command.flag("--json", options.json, "print JSON, with every row");
    command.option("--html", "FILE", options.html,
                   "write one page that works offline; - is standard output");
    command.flag("--no-source", options.no_source, "leave source text out of the page");
    command.option("--rows", "N", options.rows, "rows of each table: 20 by default, 0 for all");
    options.cut.add_to(command);
    command.action([] { return report(options); });
}

}  // namespace keel::cli
