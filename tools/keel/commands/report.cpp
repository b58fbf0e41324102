#include <unistd.h>

#include <analysis/html.hpp>

#include "cut.hpp"
#include "exporting.hpp"
#include "output_options.hpp"
#include "progress.hpp"
#include "setup.hpp"
#include "shared_reading.hpp"

namespace keel::cli {
namespace {

struct ReportOptions {
    std::string directory;
    Sources sources;
    CutOptions cut;
    OutputOptions output;
    bool no_source = false;
    uint64_t rows = 20;
};

std::string page_of(const ReportOptions& options, const Setup& setup,
                    const analysis::AnalysedTrace& trace) {
    const ProgressLine progress(trace.reader, "drawing");
    return to_html(trace,
                   {export_command(trace.reader, "perfetto", setup.file), !options.no_source});
}

int show(const ReportOptions& options, const Setup& setup, analysis::AnalysedTrace trace) {
    analysis::Report& result = trace.report;
    if (!options.cut.kinds.empty())
        result.notices.emplace_back("figures that come from kinds outside --kind show as 0");
    if (options.output.is_page()) {
        options.output.write_page(page_of(options, setup, trace));
        return 0;
    }
    const std::string text =
        options.output.json ? analysis::to_json(result)
                            : analysis::to_text(result, analysis::terminal_width(STDOUT_FILENO),
                                                options.rows != 0 ? options.rows : SIZE_MAX);
    std::fputs(text.c_str(), stdout);
    return 0;
}

int report(const ReportOptions& options) {
    options.output.check();
    if (options.no_source && !options.output.is_page())
        throw UsageError("--no-source goes with --html, since only the page quotes source text");
    const auto setup = setup_for_reading(options.sources);
    const analysis::Analysers analysers = setup->analysers();
    std::unique_ptr<trace::Reader> reader;
    const auto open = [&]() -> trace::Reader& {
        reader = options.cut.open(options.directory, true);
        reader->set_own_code(setup->own_code());
        return *reader;
    };
    const auto as_task = [&](Tasks& tasks) {
        std::optional<analysis::PartialReport> whole = read_together(tasks, analysers, open);
        return whole ? show(options, *setup, {*reader, analysers, std::move(*whole)}) : 0;
    };
    if (const std::optional<int> status = Tasks::run_together(as_task)) return *status;

    return show(options, *setup, [&] {
        const ProgressLine progress(open(), "reading");
        return analysis::AnalysedTrace(*reader, analysers);
    }());
}

}  // namespace

void add_report(Command& keel) {
    static ReportOptions options;
    Command command = keel.subcommand("report", "Say where the time went in a trace");
    command.positional("DIR", options.directory, "the trace");
    options.sources.add_file_option(command);
    options.output.add_to(command);
    command.flag("--no-source", options.no_source, "leave source text out of the page");
    command.option("--rows", "N", options.rows, "rows of each table: 20 by default, 0 for all");
    options.cut.add_to(command);
    command.action([] { return report(options); });
}

}  // namespace keel::cli
