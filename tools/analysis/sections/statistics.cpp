// The statistics plugin's figures, merged over processes.
#include <fmt/format.h>

#include <analysis/saved_statistics.hpp>
#include <analysis/section.hpp>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <base/text.hpp>
#include <support/statistics_memory.hpp>
#include <utility>

#include "fields.hpp"

namespace keel::analysis {
namespace {

namespace fs = std::filesystem;
namespace file = support::statistics;

struct Row {
    uint64_t count = 0;
    uint64_t timed = 0;
    uint64_t total_ns = 0;
    uint64_t min_ns = UINT64_MAX;
    uint64_t max_ns = 0;
    std::map<uint32_t, uint64_t> buckets;

    [[nodiscard]] uint64_t middle_of(uint32_t bucket) const {
        return std::min(std::max(file::middle_of(bucket), min_ns), max_ns);
    }

    [[nodiscard]] uint64_t percentile(double fraction) const {
        const double rank = std::ceil(fraction * static_cast<double>(timed));
        double seen = 0;
        for (const auto& [bucket, durations] : buckets)
            if ((seen += static_cast<double>(durations)) >= rank) return middle_of(bucket);
        return max_ns;
    }

    [[nodiscard]] uint64_t deviation() const {
        if (timed < 2) return 0;
        const double mean = static_cast<double>(total_ns) / static_cast<double>(timed);
        double squares = 0;
        for (const auto& [bucket, durations] : buckets)
            squares += static_cast<double>(durations) *
                       std::pow(static_cast<double>(middle_of(bucket)) - mean, 2);
        return saturated(std::sqrt(squares / static_cast<double>(timed - 1)));
    }
};

class Statistics : public Section {
public:
    explicit Statistics(const keel_trace& trace) : trace_(trace) {}

    bool wants(uint32_t /*type*/, const keel_schema& schema) override {
        return std::string_view(schema.kind).starts_with("statistics.");
    }

    void add(const keel_event& event) override {
        if (const char* piece = text_of(event, "text")) last_text_ += piece;
        if (const char* name = text_of(event, "file"))
            source_ = {.path = trace_.directory / fs::path(name).filename(),
                       .origin = {.begin_ns = event.begin_ns, .process = event.process}};
    }

    void end_process(uint32_t process, uint64_t /*end_ns*/) override {
        const std::optional<Source> source = std::exchange(source_, {});
        const std::string last_text = std::exchange(last_text_, {});
        if (!source) return;
        ++processes_;
        if (trace_.process(&trace_, process)->ending != KEEL_ENDING_EXITED)
            return unfinished_.push_back(*source);
        const SavedStatistics saved =
            parse_statistics_file(last_text.empty() ? text_in(source->path) : last_text);
        merge(saved, source->origin);
        if (saved.state != SavedStatistics::State::whole)
            add_gap(process, "may be incomplete or wrong: " + source->path.filename().string() +
                                 " is missing, cut short or damaged");
    }

    /// A process that has not exited has its latest figures in its lasting memory.
    void read_again(trace::Reader& reader) override {
        for (const Source& source : unfinished_) {
            const uint32_t process = source.origin.process;
            const uint32_t ending = trace_.process(&trace_, process)->ending;
            const SavedStatistics latest = parse_statistics_memory(
                reader.lasting_memory(process, file::memory_name), ending != KEEL_ENDING_ABRUPT);
            if (latest.state == SavedStatistics::State::whole) {
                merge(latest, source.origin);
                continue;
            }
            const SavedStatistics older = parse_statistics_file(text_in(source.path));
            const bool prefer_older = older.state == SavedStatistics::State::whole &&
                                      (latest.state == SavedStatistics::State::damaged ||
                                       older.events() > latest.events());
            merge(prefer_older ? older : latest, source.origin);
            add_gap(process, std::string("are incomplete: it has not exited, and the memory that "
                                         "holds its latest figures ") +
                                 fault_of(latest.state));
        }
    }

    void finish(Results& results) override {
        Table table{.key = "statistics",
                    .title = "Statistics, by total time",
                    .columns = {{"kind", "kind"},
                                {"name", "name", Unit::name},
                                {"count", "count", Unit::count},
                                {"timed", "", Unit::count},
                                {"total_ns", "total", Unit::ns},
                                {"mean_ns", "", Unit::ns},
                                {"min_ns", "", Unit::ns},
                                {"p50_ns", "median", Unit::ns},
                                {"p25_ns", "", Unit::ns},
                                {"p75_ns", "", Unit::ns},
                                {"deviation_ns", "", Unit::ns},
                                {"p90_ns", "", Unit::ns},
                                {"p99_ns", "p99", Unit::ns},
                                {"max_ns", "max", Unit::ns}},
                    .rank = 5,
                    .in_summary = true};
        uint64_t events = 0;
        for (const auto& [key, row] : rows_) {
            const uint64_t spans = row.timed;
            const auto timed = [spans](uint64_t ns) { return spans != 0 ? Cell(ns) : Cell(); };
            table.rows.push_back({key.first, key.second, row.count, spans, timed(row.total_ns),
                                  timed(row.total_ns / std::max<uint64_t>(spans, 1)),
                                  timed(row.min_ns), timed(row.percentile(0.5)),
                                  timed(row.percentile(0.25)), timed(row.percentile(0.75)),
                                  timed(row.deviation()), timed(row.percentile(0.9)),
                                  timed(row.percentile(0.99)), timed(row.max_ns)});
            events += row.count;
        }
        std::ranges::stable_sort(table.rows, std::greater(), [](const std::vector<Cell>& cells) {
            constexpr size_t count_column = 2;
            constexpr size_t total_column = 4;
            // A thread's whole life says least about where its time went.
            const bool is_lifetime =
                cells[0] == Cell("ompt.thread") || cells[1] == Cell("initial_task");
            return std::tuple(!is_lifetime, cells[total_column], cells[count_column]);
        });
        results.tables.push_back(std::move(table));
        if (processes_ == 0) return;
        results.notices.push_back(
            fmt::format("statistics only: {} events were counted, and no timeline was kept",
                        format_cell(events, Unit::count)));
        if (untimed_ != 0)
            results.notices.push_back(fmt::format(
                "{} spans were counted but not timed: too many were in flight at once", untimed_));
        results.gaps.insert(results.gaps.end(), gaps_.begin(), gaps_.end());
    }

private:
    static constexpr uintmax_t most_file_bytes = 256 << 20;

    /// Where one process's figures are.
    struct Source {
        fs::path path;
        keel_event origin;  ///< the time and the process of its statistics.file event
    };

    /// Empty if it cannot be read.
    static std::string text_in(const fs::path& path) {
        std::error_code ignored;
        if (!fs::is_regular_file(path, ignored) || fs::file_size(path, ignored) > most_file_bytes)
            return {};
        std::ostringstream text;
        text << std::ifstream(path, std::ios::binary).rdbuf();
        return text.str();
    }

    static const char* fault_of(SavedStatistics::State state) {
        if (state == SavedStatistics::State::absent)
            return "is gone, on another host, or had no room";
        return state == SavedStatistics::State::short_of_room ? "ran out of room" : "is damaged";
    }

    void add_gap(uint32_t index, const std::string& fault) {
        const keel_process& process = *trace_.process(&trace_, index);
        const std::string name =
            process.rank >= 0
                ? fmt::format("rank {} (pid {} on {})", process.rank, process.pid, process.host)
                : fmt::format("{} (pid {})", base::base_name(process.program), process.pid);
        gaps_.push_back("the statistics of " + name + " " + fault);
    }

    void merge(const SavedStatistics& saved, const keel_event& origin) {
        untimed_ += saved.untimed;
        for (const SavedRow& part : saved.rows) merge_row(part, origin);
    }

    void merge_row(const SavedRow& part, keel_event first) {
        std::string name = part.name;
        first.begin_ns += part.first_ns;  // says which library was at the address
        if (part.code != 0)
            name += std::string(" in ") + trace_.locate(&trace_, &first, part.code)->text;
        Row& row = rows_[{part.kind, name}];
        row.count += part.count;
        row.total_ns += part.total_ns;
        row.max_ns = std::max(row.max_ns, part.max_ns);
        for (const auto& [bucket, durations] : part.buckets) {
            row.buckets[bucket] += durations;
            row.timed += durations;
            row.min_ns = std::min(row.min_ns, part.min_ns);
        }
    }

    const keel_trace& trace_;
    std::map<std::pair<std::string, std::string>, Row> rows_;
    uint64_t processes_ = 0;
    uint64_t untimed_ = 0;
    std::optional<Source> source_;  ///< of the process that is being read
    std::string last_text_;         ///< what it had for its file at exit, if that could not take it
    std::vector<Source> unfinished_;
    std::vector<std::string> gaps_;
};

}  // namespace

std::unique_ptr<Section> make_statistics(const keel_trace& trace) {
    return std::make_unique<Statistics>(trace);
}

}  // namespace keel::analysis
