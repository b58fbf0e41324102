#include <cstdio>

#include "cut.hpp"
#include "progress.hpp"

namespace keel::cli {
namespace {

int collect(const std::string& directory) {
    std::ignore = CutOptions().open(directory, false);  // refuses what is not a trace
    const std::vector<std::string> problems = trace::close_trace(directory);
    for (const std::string& problem : problems) std::fprintf(stderr, "keel: %s\n", problem.c_str());

    trace::Reader reader(directory);
    const ProgressLine progress(reader, "storing source lines");
    reader.resolve_every_location();
    reader.for_each(KEEL_ORDER_ANY, [](const keel_event&) { return true; });
    reader.store_locations();
    return problems.empty() ? 0 : 1;
}

}  // namespace

void add_collect(Command& keel) {
    static std::string directory;
    Command command = keel.subcommand(
        "collect", "Close a trace that keel run did not: take in buffers, compress, store lines");
    command.positional("DIR", directory, "the trace");
    command.action([] { return collect(directory); });
}

}  // namespace keel::cli
