// Finds each process's statistics, in its file or in its lasting memory.
#include <base/text.hpp>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>

#include "saved_memory.hpp"
#include "saved_statistics.hpp"
#include "tables.hpp"

namespace keel::statistics {
namespace {

namespace fs = std::filesystem;
using State = SavedStatistics::State;

/// Empty if it cannot be read.
std::string text_in(const fs::path& path) {
    constexpr uintmax_t most_file_bytes = 256 << 20;
    std::error_code ignored;
    if (!fs::is_regular_file(path, ignored) || fs::file_size(path, ignored) > most_file_bytes)
        return {};
    std::ostringstream text;
    text << std::ifstream(path, std::ios::binary).rdbuf();
    return text.str();
}

const char* fault_of(State state) {
    if (state == State::absent) return "is gone, on another host, or had no room";
    return state == State::short_of_room ? "ran out of room" : "is damaged";
}

class Statistics {
public:
    static uint32_t wants(const keel_schema& schema) {
        return std::string_view(schema.kind).starts_with("statistics.") ? KEEL_WANT_EVENTS : 0;
    }

    explicit Statistics(Analysis analysis) : analysis_(analysis), process_(analysis.process()) {}

    void on_event(const keel_event& event, const keel_moment& /*moment*/) {
        if (const char* piece = text_of(event, "text")) last_text_ += piece;
        if (const char* name = text_of(event, "file")) {
            path_ = analysis_->trace->directory / fs::path(name).filename();
            origin_ = {.begin_ns = event.begin_ns, .process = event.process};
            // With no timeline, the time between its events is not known to be computing.
            analysis_->distrust(analysis_.get(), KEEL_STATE_COMPUTING);
        }
    }

    void end_process() const {
        if (!path_) return;
        const SavedStatistics saved =
            process_.ending == KEEL_ENDING_EXITED ? final_figures() : latest_figures();
        analysis_.add_row("statistics_totals", {1, saved.untimed});
        for (const SavedRow& row : saved.rows) add_row(row);
    }

    static void conclude(Conclusion run) {
        if (run.sum("statistics_totals", "processes") == 0) return;
        add_shown_rows(run);
        run.notice(
            "statistics only: " + run.format(run.sum("statistics_rows", "count"), KEEL_UNIT_COUNT) +
            " events were counted, and no timeline was kept");
        if (const uint64_t untimed = run.sum("statistics_totals", "untimed"))
            run.notice(std::to_string(untimed) +
                       " spans were counted but not timed: too many were in flight at once");
    }

private:
    [[nodiscard]] SavedStatistics final_figures() const {
        SavedStatistics saved =
            parse_statistics_file(last_text_.empty() ? text_in(*path_) : last_text_);
        if (saved.state != State::whole)
            add_gap("may be incomplete or wrong: " + path_->filename().string() +
                    " is missing, cut short or damaged");
        return saved;
    }

    /// A process that has not exited has its latest figures in its lasting memory.
    [[nodiscard]] SavedStatistics latest_figures() const {
        std::vector<std::string> blocks;
        size_t bytes = 0;
        while (const void* block = analysis_->lasting_memory(analysis_.get(), saved::memory_name,
                                                             blocks.size(), &bytes))
            blocks.emplace_back(static_cast<const char*>(block), bytes);
        SavedStatistics latest =
            parse_statistics_memory(blocks, process_.ending != KEEL_ENDING_ABRUPT);
        if (latest.state == State::whole) return latest;
        add_gap(std::string("are incomplete: it has not exited, and the memory that holds its "
                            "latest figures ") +
                fault_of(latest.state));
        SavedStatistics older = parse_statistics_file(text_in(*path_));
        const bool prefer_older = older.state == State::whole && (latest.state == State::damaged ||
                                                                  older.events() > latest.events());
        return prefer_older ? older : latest;
    }

    void add_gap(const std::string& fault) const {
        const std::string pid = " (pid " + std::to_string(process_.pid);
        analysis_.gap("the statistics of " +
                      (process_.rank >= 0
                           ? "rank " + std::to_string(process_.rank) + pid + " on " + process_.host
                           : std::string(base::base_name(process_.program)) + pid) +
                      ") " + fault);
    }

    void add_row(const SavedRow& row) const {
        keel_event first = origin_;
        first.begin_ns += row.first_ns;  // says which library was at the address
        const std::string name =
            row.code != 0 ? row.name + " in " + analysis_.locate(first, row.code).text : row.name;
        analysis_.add_row("statistics_rows",
                          {row.kind, name, row.count, row.total_ns,
                           row.buckets.empty() ? Cell() : Cell(row.min_ns), row.max_ns});
        for (const auto& [bucket, durations] : row.buckets)
            analysis_.add_row("statistics_buckets", {row.kind, name, bucket, durations});
    }

    Analysis analysis_;
    const keel_process& process_;
    std::optional<fs::path> path_;
    keel_event origin_{};    // the time and the process of the statistics.file event
    std::string last_text_;  // what it had for its file at exit, if that could not take it
};

}  // namespace
}  // namespace keel::statistics

KEEL_ANALYSER(keel::analyser<keel::statistics::Statistics>(keel::statistics::tables,
                                                           KEEL_ANALYSER_NO_PREFIX),
              .name = "statistics-analysis", .version = KEEL_VERSION,
              .help = "The report's table of statistics")
