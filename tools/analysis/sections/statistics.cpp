// The statistics plugin's files, merged over processes.
#include <fmt/format.h>

#include <analysis/section.hpp>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <map>
#include <sstream>
#include <support/statistics_file.hpp>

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
        return std::string_view(schema.kind) == "statistics.file";
    }

    void add(const keel_event& event) override {
        const char* name = text_of(event, "file");
        if (name == nullptr) return;
        const fs::path path = trace_.directory / fs::path(name).filename();
        std::error_code ignored;
        if (!fs::is_regular_file(path, ignored) || !read(path, event))
            gaps_.push_back(path.filename().string() +
                            " is missing, cut short or damaged: a process's statistics may be "
                            "incomplete or wrong");
        ++processes_;
        unfinished_ |= trace_.process(&trace_, event.process)->ending != KEEL_ENDING_EXITED;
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
        results.notices.push_back(fmt::format(
            "statistics only: {} events were counted, and no timeline was kept{}",
            format_cell(events, Unit::count),
            unfinished_ ? "; a process that has not exited counts up to its last save" : ""));
        if (untimed_ != 0)
            results.notices.push_back(fmt::format(
                "{} spans were counted but not timed: too many were in flight at once", untimed_));
        results.gaps.insert(results.gaps.end(), gaps_.begin(), gaps_.end());
    }

private:
    static constexpr uintmax_t most_file_bytes = 256 << 20;

    bool read(const fs::path& path, const keel_event& origin) {
        if (fs::file_size(path) > most_file_bytes) return false;
        std::stringstream in;
        in << std::ifstream(path, std::ios::binary).rdbuf();
        const std::string text = in.str();
        std::string signature;
        uint64_t untimed = 0;
        if (!(in >> signature >> untimed) || signature != file::signature) return false;
        untimed_ += untimed;
        while ((in >> std::ws).peek() == '"')
            if (!read_row(in, origin)) return false;
        if (!in.good()) return false;
        const auto end = static_cast<size_t>(in.tellg());
        return text.substr(end) == file::last_line(std::string_view(text).substr(0, end));
    }

    bool read_row(std::istream& in, keel_event first) {
        std::string kind;
        std::string name;
        uint64_t code = 0;
        uint64_t first_ns = 0;
        Row part;
        if (!(in >> std::quoted(kind) >> std::quoted(name) >> code >> first_ns >> part.count >>
              part.total_ns >> part.min_ns >> part.max_ns))
            return false;
        while (in.peek() == ' ') {
            uint32_t bucket = 0;
            if (!(in >> bucket) || bucket >= file::bucket_count || !(in >> part.buckets[bucket]))
                return false;
        }
        if (in.get() != '\n') return false;

        first.begin_ns += first_ns;  // says which library was at the address
        if (code != 0) name += std::string(" in ") + trace_.locate(&trace_, &first, code)->text;
        Row& row = rows_[{kind, name}];
        row.count += part.count;
        row.total_ns += part.total_ns;
        row.max_ns = std::max(row.max_ns, part.max_ns);
        for (const auto& [bucket, durations] : part.buckets) {
            row.buckets[bucket] += durations;
            row.timed += durations;
            row.min_ns = std::min(row.min_ns, part.min_ns);
        }
        return true;
    }

    const keel_trace& trace_;
    std::map<std::pair<std::string, std::string>, Row> rows_;
    uint64_t processes_ = 0;
    uint64_t untimed_ = 0;
    bool unfinished_ = false;
    std::vector<std::string> gaps_;
};

}  // namespace

std::unique_ptr<Section> make_statistics(const keel_trace& trace) {
    return std::make_unique<Statistics>(trace);
}

}  // namespace keel::analysis
