#include "closing.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <analysis/report.hpp>
#include <base/hidden_folder.hpp>
#include <base/replace_file.hpp>
#include <fstream>
#include <trace/failures.hpp>

#include "export_target.hpp"
#include "messages.hpp"
#include "progress.hpp"

namespace keel::cli {
namespace {

namespace fs = std::filesystem;

void close_processes(const fs::path& directory, std::optional<int64_t> rank) {
    const base::DelayedSignals delayed;  // or Ctrl-C would leave buffers uncollected
    for (const std::string& problem : trace::close_trace(directory, rank)) say(problem);
}

/// Also when quiet, since this is when source lines are stored: the program may be rebuilt next.
analysis::Share analyse(const Closing& closing, std::optional<int64_t> rank) {
    trace::Reader reader(closing.share.directory(),
                         rank ? trace::Cut{.ranks = {*rank}, .isolated = true} : trace::Cut());
    const ProgressLine progress(reader, "summarising", !closing.quiet && !rank);
    reader.set_own_code(closing.own_code);
    reader.resolve_every_location();
    analysis::Share share = analysis::read_share(reader, closing.analysers);
    const base::DelayedSignals delayed;
    reader.store_locations();
    return share;
}

analysis::Share merge_shares(const RunShare& run, const analysis::Analysers& analysers) {
    std::map<long, fs::path> files;
    for (const fs::directory_entry& entry : fs::directory_iterator(run.folder("summaries")))
        files[std::atol(entry.path().filename().c_str())] = entry.path();
    analysis::Share whole(analysers);
    for (const auto& [rank, path] : files) {
        try {
            std::ifstream file(path);
            whole.add(analysis::from_text({std::istreambuf_iterator<char>(file), {}}, analysers));
        } catch (const std::exception&) {
            whole.damage.insert(
                fmt::format("rank {} left no summary; keel report reads its events", rank));
        }
    }
    return whole;
}

/// One that fails does not keep the others from being written.
void export_all(const std::vector<Exporter>& exporters, const fs::path& directory, bool quiet) {
    trace::Reader reader(directory);
    for (const Exporter& exporter : exporters) {
        try {
            const ExportTarget target = ExportTarget::in_trace(exporter, directory);
            target.write(reader, !quiet);
            if (!quiet)
                say(fmt::format("{} export in {}", exporter.format(), for_shell(target.path())));
        } catch (const std::runtime_error& error) {
            say(error.what());
            say(
                fmt::format("no {0} export was written; the trace is kept for: keel export {1} -f "
                            "{0} -o PATH",
                            exporter.format(), for_shell(directory)));
        }
    }
}

}  // namespace

void Closing::close_trace() const {
    close_processes(share.directory(), share.rank());
    const base::DelayedSignals delayed;
    if (!failure.empty()) trace::store_failure(share.directory(), share.rank(), failure);
}

void Closing::summarise_and_export() const {
    analysis::Share analysed = analyse(*this, share.rank());
    if (share.rank()) {
        const base::DelayedSignals delayed;
        base::replace_file(share.folder("summaries") / std::to_string(*share.rank()),
                           analysis::to_text(analysed));
    }
    if (!share.leave()) return;

    if (share.rank()) {
        analysed = merge_shares(share, analysers);
        // Under "srun keel run -- torchrun" the processes' ranks are not the launchers'.
        if (analysed.processes.size() != trace::count_processes(share.directory())) {
            close_processes(share.directory(), {});
            analysed = analyse(*this, {});
        }
    }
    if (!quiet) {
        analysis::Report report = analysis::conclude(std::move(analysed), analysers);
        if (report.failures.empty() && !failure.empty()) report.failures = {failure};
        report.notices.insert(report.notices.begin(), notices.begin(), notices.end());
        if (report.processes == 0 && !obstacle.empty())
            report.notices.push_back(obstacle);
        else if (is_empty(report) && report.notices.empty() && report.gaps.empty())
            report.notices.push_back(why_empty);
        std::fprintf(stderr, "keel: %s\n",
                     analysis::to_summary(report, analysis::terminal_width(STDERR_FILENO)).c_str());
        say(fmt::format("trace in {0}; for more: keel report {0}", for_shell(share.directory())));
    }
    if (!exporters.empty()) export_all(exporters, share.directory(), quiet);
}

}  // namespace keel::cli
