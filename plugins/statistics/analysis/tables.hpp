// The report's table of statistics. Processes are merged as histograms, whose buckets are the
// plugin's own, and the percentiles are read from those at the end.
#pragma once

#include <cmath>
#include <keel/cpp/analysis.hpp>
#include <map>
#include <tuple>

#include "saved_file.hpp"

namespace keel::statistics {

inline constexpr keel_column shown_columns[] = {column::key("kind", "kind"),
                                                column::name("name", "name"),
                                                column::count("count", "count"),
                                                column::count("timed"),
                                                column::time("total_ns", "total"),
                                                column::time("mean_ns"),
                                                column::time("min_ns"),
                                                column::time("p50_ns", "median"),
                                                column::time("p25_ns"),
                                                column::time("p75_ns"),
                                                column::time("deviation_ns"),
                                                column::time("p90_ns"),
                                                column::time("p99_ns", "p99"),
                                                column::time("max_ns", "max")};
inline constexpr keel_column row_columns[] = {column::key("kind"),
                                              column::key("name"),
                                              column::count("count"),
                                              column::time("total_ns"),
                                              column::least("min_ns", nullptr, KEEL_UNIT_NS),
                                              column::most("max_ns", nullptr, KEEL_UNIT_NS)};
inline constexpr keel_column bucket_columns[] = {column::key("kind"), column::key("name"),
                                                 column::key("bucket"), column::count("count")};
inline constexpr keel_column total_columns[] = {column::count("processes"),
                                                column::count("untimed")};
inline constexpr keel_table tables[] = {
    table({"statistics", "Statistics, by total time", shown_columns, nullptr, 5,
           KEEL_TABLE_IN_SUMMARY | KEEL_TABLE_EVENT_TOTALS}),
    table({.key = "statistics_rows", .columns = row_columns, .flags = KEEL_TABLE_PRIVATE}),
    table({.key = "statistics_buckets", .columns = bucket_columns, .flags = KEEL_TABLE_PRIVATE}),
    table({.key = "statistics_totals", .columns = total_columns, .flags = KEEL_TABLE_PRIVATE})};

struct Histogram {
    uint64_t count = 0;
    uint64_t timed = 0;
    uint64_t total_ns = 0;
    uint64_t min_ns = 0;
    uint64_t max_ns = 0;
    std::map<uint32_t, uint64_t> buckets;

    [[nodiscard]] uint64_t middle_of(uint32_t bucket) const {
        return std::min(std::max(saved::middle_of(bucket), min_ns), max_ns);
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
        return static_cast<uint64_t>(
            std::min(std::sqrt(squares / static_cast<double>(timed - 1)), 0x1p63));
    }
};

inline void add_shown_rows(Conclusion run) {
    using Key = std::pair<std::string, std::string>;
    std::map<Key, Histogram> by_name;
    for (const Conclusion::Row& row : run.rows("statistics_rows"))
        by_name[{row["kind"].text(), row["name"].text()}] = {
            row["count"].integer(), 0, row["total_ns"].integer(), row["min_ns"].integer(),
            row["max_ns"].integer()};
    for (const Conclusion::Row& row : run.rows("statistics_buckets")) {
        Histogram& histogram = by_name[{row["kind"].text(), row["name"].text()}];
        histogram.buckets[row["bucket"].integer() % saved::bucket_count] += row["count"].integer();
        histogram.timed += row["count"].integer();
    }
    std::vector<std::pair<Key, Histogram>> rows(by_name.begin(), by_name.end());
    std::ranges::stable_sort(rows, std::greater(), [](const auto& row) {
        // A thread's whole life says least about where its time went.
        const bool is_lifetime =
            row.first.first == "ompt.thread" || row.first.second == "initial_task";
        return std::tuple(!is_lifetime, row.second.timed != 0, row.second.total_ns,
                          row.second.count);
    });
    for (const auto& [key, row] : rows) {
        const auto timed = [spans = row.timed](uint64_t ns) {
            return spans != 0 ? Cell(ns) : Cell();
        };
        run.add_row("statistics",
                    {key.first, key.second, row.count, row.timed, timed(row.total_ns),
                     timed(row.total_ns / std::max<uint64_t>(row.timed, 1)), timed(row.min_ns),
                     timed(row.percentile(0.5)), timed(row.percentile(0.25)),
                     timed(row.percentile(0.75)), timed(row.deviation()),
                     timed(row.percentile(0.9)), timed(row.percentile(0.99)), timed(row.max_ns)});
    }
}

}  // namespace keel::statistics
