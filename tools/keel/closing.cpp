#include "closing.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <analysis/report.hpp>
#include <base/hidden_folder.hpp>
#include <base/replace_file.hpp>
#include <fstream>
#include <sstream>
#include <trace/run_facts.hpp>

#include "export_links.hpp"
#include "export_target.hpp"
#include "launch.hpp"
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
analysis::PartialReport analyse(const Closing& closing, std::optional<int64_t> rank) {
    trace::Reader reader(closing.run_directory.directory(),
                         rank ? trace::Cut{.ranks = {*rank}, .isolated = true} : trace::Cut());
    const ProgressLine progress(reader, "summarising", !closing.quiet && !rank);
    reader.set_own_code(closing.own_code);
    reader.resolve_every_location();
    analysis::PartialReport partial = analysis::read_partial_report(reader, closing.analysers);
    const base::DelayedSignals delayed;
    reader.store_locations();
    return partial;
}

/// The last launcher walks the path alone, while the job's nodes stand idle.
constexpr uint64_t most_events_of_rank = 20'000'000;
constexpr uintmax_t most_trail_bytes = 1 << 30;
constexpr const char* too_large_for_path =
    "this job is too large for its summary to follow the critical path; keel report does, and "
    "mpirun keel report shares the work";

void store_rank_report(const Closing& closing, analysis::PartialReport& partial) {
    uint64_t events = 0;
    for (const analysis::ProcessFacts& process : partial.processes) events += process.events;
    if (events > most_events_of_rank) partial.reading_notices.insert(too_large_for_path);
    if (events > most_events_of_rank || closing.quiet) partial.trails.clear();
    std::ostringstream bytes;
    save_partial_report(partial, bytes);
    const base::DelayedSignals delayed;
    base::replace_file(
        closing.run_directory.folder("summaries") / std::to_string(*closing.run_directory.rank()),
        std::move(bytes).str());
}

analysis::PartialReport merge_rank_reports(const RunDirectory& run,
                                           const analysis::Analysers& analysers) {
    std::map<long, fs::path> files;
    uintmax_t bytes = 0;
    for (const fs::directory_entry& entry : fs::directory_iterator(run.folder("summaries"))) {
        files[std::atol(entry.path().filename().c_str())] = entry.path();
        if (std::error_code ignored; entry.is_regular_file(ignored))
            bytes += entry.file_size(ignored);
    }
    const auto store =
        bytes <= most_trail_bytes ? analysis::make_trail_store(run.directory()) : nullptr;
    analysis::PartialReport whole(analysers);
    for (const auto& [rank, path] : files) {
        try {
            std::ifstream file(path);
            whole.add(analysis::load_partial_report(file, analysers, store));
        } catch (const std::exception&) {
            whole.damage.insert(
                fmt::format("rank {} left no summary; keel report reads its events", rank));
        }
        // Only a job that does not say how many ranks it has may merge them again.
        if (std::error_code ignored; run.knows_rank_count()) fs::remove(path, ignored);
    }
    if (!store) whole.reading_notices.insert(too_large_for_path);
    if (whole.reading_notices.contains(too_large_for_path)) whole.trails.clear();
    return whole;
}

/// One that fails does not keep the others from being written.
void export_all(const Closing& closing) {
    const fs::path& directory = closing.run_directory.directory();
    const bool quiet = closing.quiet;
    const auto reader = with_links(std::make_unique<trace::Reader>(directory), {}, closing.own_code,
                                   [&] { return closing.analysers; });
    for (const Exporter& exporter : closing.exporters) {
        try {
            const ExportTarget target = ExportTarget::in_trace(exporter, directory);
            target.write(*reader, !quiet);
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
    close_processes(run_directory.directory(), run_directory.rank());
    const base::DelayedSignals delayed;
    if (run_directory.rank().value_or(0) == 0) {
        std::string line;
        for (const std::string& word : command)
            line += (line.empty() ? "" : " ") + shell_quoted(word);
        trace::store_command(run_directory.directory(), line);
    }
    if (!failure.empty())
        trace::store_failure(run_directory.directory(), run_directory.rank(), failure);
}

void Closing::summarise_and_export() const {
    analysis::PartialReport analysed = analyse(*this, run_directory.rank());
    if (run_directory.rank()) store_rank_report(*this, analysed);
    if (!run_directory.leave()) return;

    if (run_directory.rank()) {
        analysed = merge_rank_reports(run_directory, analysers);
        // Under "srun keel run -- torchrun" the processes' ranks are not the launchers'.
        if (analysed.processes.size() != trace::count_processes(run_directory.directory())) {
            close_processes(run_directory.directory(), {});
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
        say(fmt::format("trace in {0}; for more: keel report {0}",
                        for_shell(run_directory.directory())));
    }
    if (!exporters.empty()) export_all(*this);
}

}  // namespace keel::cli
