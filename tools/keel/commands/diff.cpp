#include <unistd.h>

#include <analysis/html.hpp>
#include <base/numbers.hpp>
#include <cmath>
#include <config/options.hpp>

#include "cut.hpp"
#include "output_options.hpp"
#include "progress.hpp"
#include "setup.hpp"

namespace keel::cli {
namespace {

struct DiffOptions {
    std::string old_trace;
    std::string new_trace;
    Sources sources;
    CutOptions cut;
    std::string fail_above = "inf";  // an empty one, from an unset variable, is refused
    OutputOptions output;
};

/// One of the two runs. Only the page needs more of it than its report.
struct Side {
    Side(const DiffOptions& options, const Setup& setup, const analysis::Analysers& analysers,
         const std::string& directory)
        : reader(options.cut.open(directory, true)) {
        reader->set_own_code(setup.own_code());
        {
            const ProgressLine progress(*reader, "reading " + analysis::printable(directory));
            report = trace.emplace(*reader, analysers).report;
        }
        if (options.output.is_page()) return;
        trace.reset();
        reader.reset();
    }

    std::unique_ptr<trace::Reader> reader;
    std::optional<analysis::AnalysedTrace> trace;
    analysis::Report report;
};

double percentage_in(const std::string& text) {
    const auto number =
        base::parse_number<double>(text.substr(0, text.size() - text.ends_with('%')));
    if (number && *number >= 0) return *number;
    throw UsageError("--fail-above takes a percentage from 0 up, such as 10 or 2.5%, not " +
                     config::quoted(text));
}

int diff(const DiffOptions& options) {
    const double limit = percentage_in(options.fail_above);
    options.output.check();
    const auto setup = setup_for_reading(options.sources);
    const analysis::Analysers analysers = setup->analysers();
    const Side before(options, *setup, analysers, options.old_trace);
    const Side after(options, *setup, analysers, options.new_trace);
    const analysis::Diff result = analysis::compare(before.report, after.report);
    const std::vector<std::string> failures = result.slower_by(limit / 100);
    // A gate must not pass if it compared nothing, or if the run is only quicker because it failed.
    const bool broke =
        limit != HUGE_VAL && before.report.failures.empty() && !after.report.failures.empty();
    const bool compared_nothing = !result.comparable && limit != HUGE_VAL;
    const bool failed = !failures.empty() || broke || compared_nothing;
    if (!options.output.is_page()) {
        std::fputs((options.output.json ? to_json(result, failed)
                                        : to_text(result, analysis::terminal_width(STDOUT_FILENO)))
                       .c_str(),
                   stdout);
    } else {
        options.output.write_page(to_html(result, *before.trace, *after.trace));
    }
    std::fflush(stdout);
    if (broke) std::fputs("keel: the new run failed, and the old one did not\n", stderr);
    if (compared_nothing && !broke)
        std::fputs("keel: the check fails, because the traces have no span in common\n", stderr);
    for (const std::string& name : failures)
        std::fprintf(stderr, "keel: more than %g%% slower: %s\n", limit,
                     analysis::printable(name).c_str());
    return failed ? 1 : 0;
}

}  // namespace

void add_diff(Command& keel) {
    static DiffOptions options;
    Command command =
        keel.subcommand("diff", "Say whether a run got slower or faster, and which of its parts");
    command.positional("OLD", options.old_trace, "the earlier trace");
    command.positional("NEW", options.new_trace, "the later trace");
    command.option("--fail-above", "PERCENT", options.fail_above,
                   "exit with 1 if anything is judged slower, and by more than this");
    options.sources.add_file_option(command);
    options.output.add_to(command);
    options.cut.add_to(command);
    command.action([] { return diff(options); });
}

}  // namespace keel::cli
