#include <base/hidden_folder.hpp>
#include <cstdio>

#include "cut.hpp"
#include "messages.hpp"
#include "progress.hpp"

namespace keel::cli {
namespace {

int collect(const std::string& directory) {
    std::vector<std::string> problems;
    if (std::filesystem::is_directory(directory)) {
        const base::DelayedSignals delayed;  // or Ctrl-C would leave a half-compressed log
        problems = trace::close_trace(directory);
    }
    const auto opened = CutOptions().open(directory, false);
    for (const std::string& problem : problems) say(problem);

    trace::Reader& reader = *opened;
    const ProgressLine progress(reader, "storing source lines");
    reader.resolve_every_location();
    const uint32_t processes = reader.view().process_count;
    uint32_t left = 0;
    for (uint32_t i = 0; i < processes; ++i) {
        const trace::Ending ending = reader.read_process(i, [](auto&) { return true; }).ending;
        left += ending == trace::Ending::running || ending == trace::Ending::unknown;
    }
    reader.store_locations();
    std::fprintf(stderr, "keel: processes collected: %u of %u%s\n", processes - left, processes,
                 left != 0 ? "; the rest still run, or have no buffer on this node" : "");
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
