#include "closing.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <analysis/report.hpp>
#include <fstream>
#include <support/replace_file.hpp>

#include "launch.hpp"
#include "progress.hpp"

namespace keel::cli {
namespace {

namespace fs = std::filesystem;

void say(const std::string& line) { std::fputs(("keel: " + line + "\n").c_str(), stderr); }

/// As short as it can be, and ready to paste into a shell.
std::string for_shell(const fs::path& path) {
    std::error_code deleted;
    const std::string relative = path.lexically_proximate(fs::current_path(deleted));
    return shell_quoted(relative.starts_with("..") || relative.starts_with('-') ? path.string()
                                                                                : relative);
}

/// Also when quiet, since this is when source lines are stored: the program may be rebuilt next.
analysis::Report close_and_summarise(const fs::path& directory, std::optional<int64_t> rank,
                                     bool quiet) {
    for (const std::string& problem : trace::close_trace(directory, rank)) say(problem);
    trace::Reader reader(directory,
                         rank ? trace::Cut{.ranks = {*rank}, .isolated = true} : trace::Cut());
    const ProgressLine progress(reader, "summarising", !quiet && !rank);
    reader.resolve_every_location();
    analysis::Report report = analysis::make_report(reader);
    reader.store_locations();
    return report;
}

analysis::Report merge_shares(const RunShare& share) {
    std::map<long, fs::path> files;
    for (const fs::directory_entry& entry : fs::directory_iterator(share.folder("summaries")))
        files[std::atol(entry.path().filename().c_str())] = entry.path();
    analysis::Merger merger;
    for (const auto& [rank, path] : files) {
        analysis::Report part;
        try {
            std::ifstream file(path);
            part = analysis::from_share({std::istreambuf_iterator<char>(file), {}});
            if (part.processes == 0)
                part.gaps.push_back(fmt::format("nothing was recorded for rank {}", rank));
        } catch (const std::exception&) {
            part.gaps.push_back(
                fmt::format("rank {} left no summary; keel report reads its events", rank));
        }
        merger.add(part);
    }
    return merger.finish();
}

}  // namespace

void Closing::run() const {
    analysis::Report report = close_and_summarise(share.directory(), share.rank(), quiet);
    if (share.rank())
        support::replace_file(share.folder("summaries") / std::to_string(*share.rank()),
                              analysis::to_share(report));
    if (!share.leave()) return;

    if (share.rank()) {
        report = merge_shares(share);
        // Under "srun keel run -- torchrun" the processes' ranks are not the launchers'.
        if (report.processes != trace::count_processes(share.directory()))
            report = close_and_summarise(share.directory(), {}, quiet);
    }
    if (!quiet) {
        report.notices.insert(report.notices.begin(), notices.begin(), notices.end());
        if (report.processes == 0 && report.notices.empty()) report.notices.push_back(why_empty);
        say(analysis::to_summary(report, analysis::terminal_width(STDERR_FILENO)));
        say(fmt::format("trace in {0}; for more: keel report {0}", for_shell(share.directory())));
    }
    if (exporters.empty()) return;
    trace::Reader reader(share.directory());
    for (const Exporter& exporter : exporters) {
        const fs::path path = exporter.place_in(share.directory());
        exporter.write(reader, path, !quiet);
        if (!quiet) say(fmt::format("{} export in {}", exporter.format(), for_shell(path)));
    }
}

}  // namespace keel::cli
