#include <unistd.h>

#include <analysis/report.hpp>

#include "cut.hpp"
#include "progress.hpp"

namespace keel::cli {
namespace {

struct Options {
    std::string directory;
    CutOptions cut;
    bool json = false;
    uint64_t rows = 20;
};

int report(const Options& options) {
    const auto reader = options.cut.open(options.directory, true);
    const analysis::Report result = [&] {
        const ProgressLine progress(*reader, "reading");
        return analysis::make_report(*reader);
    }();
    const std::string text =
        options.json ? analysis::to_json(result)
                     : analysis::to_text(result, analysis::terminal_width(STDOUT_FILENO),
                                         options.rows != 0 ? options.rows : SIZE_MAX);
    std::fputs(text.c_str(), stdout);
    return 0;
}

}  // namespace

void add_report(Command& keel) {
    static Options options;
    Command command = keel.subcommand("report", "Say where the time went in a trace");
    command.positional("DIR", options.directory, "the trace");
    command.flag("--json", options.json, "print JSON, with every row");
    command.option("--rows", "N", options.rows, "rows of each table: 20 by default, 0 for all");
    options.cut.add_to(command);
    command.action([] { return report(options); });
}

}  // namespace keel::cli
