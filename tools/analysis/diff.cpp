#include <fmt/format.h>

#include <algorithm>
#include <analysis/diff.hpp>
#include <cmath>
#include <optional>

namespace keel::analysis {
namespace {

/// A difference counts from this many standard errors.
constexpr double significant = 3;
// One run shows nothing of how runs differ, so each figure is taken to be at least this unsure.
constexpr double floor_of_mean = 0.005;
constexpr double floor_of_median = 0.012;  // which is also read from a histogram
constexpr double floor_of_few = 0.03;
constexpr uint64_t few = 5;

using Key = std::pair<std::string, std::string>;  // category and name
using Rows = std::map<Key, Row>;

const char* category_of(const std::string& kind) {
    if (kind == "ompt.parallel") return "region";
    if (kind == "marker.range") return "range";
    if (kind.ends_with(".copy")) return "copy";
    return kind.ends_with(".kernel") || kind.ends_with(".dispatch") ? "kernel" : nullptr;
}

Rows comparable_rows(const Report& report) {
    Rows rows;
    for (const char* table : {"names", "statistics"})
        for (const Row& row : rows_of(report.tables, table))
            if (const char* category = category_of(row.text("kind"));
                category != nullptr && row.integer("total_ns") != 0)
                rows.emplace(Key{category, row.text("name")}, row);
    return rows;
}

/// "parallel in f (a.c:12)" is {"parallel in f (a.c", 12}; a name with no place has no number.
std::pair<std::string, uint64_t> split_place(const std::string& name) {
    const size_t at = name.find_last_of(":+");
    if (at == std::string::npos || !name.ends_with(')')) return {name, 0};
    return {name.substr(0, at), std::strtoull(name.c_str() + at + 1, nullptr, 0)};
}

/// An edit moves the lines below it. So where a function has as many regions as it had, they are
/// taken to be the same ones, in order.
void follow_moved_regions(Rows& before, const Rows& after) {
    std::map<std::string, std::array<std::map<uint64_t, Key>, 2>> functions;
    for (size_t side = 0; side < 2; ++side) {
        for (const auto& [key, row] : side == 0 ? before : after) {
            const auto [function, line] = split_place(key.second);
            if (key.first == "region") functions[function][side][line] = key;
        }
    }
    Rows moved;
    for (const auto& [function, sides] : functions) {
        if (sides[0].size() != sides[1].size()) continue;
        auto now = sides[1].begin();
        for (const auto& [line, key] : sides[0])
            moved.emplace((now++)->second, before.extract(key).mapped());
    }
    before.merge(moved);
}

struct Estimate {
    double value;
    double error;
};

bool is_statistics(const Row& row) { return row.cell("timed") != nullptr; }

double count_of(const Row& row) {
    return std::max(
        is_statistics(row) ? row.number("timed") : row.number("count") - row.number("open"), 1.0);
}

Estimate total_of(const Row& row) {
    const double total = row.number("total_ns");
    return {total, std::hypot(row.number("deviation_ns") * std::sqrt(count_of(row)),
                              total * (count_of(row) < few ? floor_of_few : floor_of_mean))};
}

/// The total if every instance had lasted as long as the median one: blind to a few that were
/// preempted, which would drown a real change in the other estimate.
Estimate typical_total_of(const Row& row) {
    constexpr double error_by_quartiles = 1.2533 / 1.349;  // of a normal sample's median
    // The buckets of the statistics plugin are twice as wide.
    const double floor = floor_of_median * (is_statistics(row) ? 2 : 1);
    const double total = row.number("p50_ns") * count_of(row);
    return {total, std::hypot((row.number("p75_ns") - row.number("p25_ns")) * error_by_quartiles *
                                  std::sqrt(count_of(row)),
                              total * (count_of(row) < few ? floor_of_few : floor))};
}

/// 1, -1, or 0 if they cannot be told apart.
int direction(const Estimate& before, const Estimate& after) {
    const double margin = significant * std::hypot(before.error, after.error);
    return (after.value - before.value > margin) - (before.value - after.value > margin);
}

/// The verdict, and the change that it rests on: the total's, or the median's if that is less and
/// only it stands out from the noise.
std::pair<const char*, double> judge(const Row& before, const Row& after) {
    const double change = after.number("total_ns") / before.number("total_ns") - 1;
    if (const int by_total = direction(total_of(before), total_of(after)); by_total != 0)
        return {by_total > 0 ? "slower" : "faster", change};
    const Estimate old_typical = typical_total_of(before);
    const Estimate new_typical = typical_total_of(after);
    const int by_median =
        count_of(before) < few || count_of(after) < few ? 0 : direction(old_typical, new_typical);
    if (by_median * change <= 0) return {"noise", 0};
    const double typical_change = new_typical.value / std::max(old_typical.value, 1.0) - 1;
    return by_median > 0 ? std::pair("slower", std::min(change, typical_change))
                         : std::pair("faster", std::max(change, typical_change));
}

std::vector<Cell> row_for(const Key& key, const Row* before, const Row* after, double category_ns) {
    constexpr double negligible_share = 0.005;
    const auto cell = [](const Row* row, const char* column) {
        return row != nullptr ? *row->cell(column) : Cell();
    };
    const double old_ns = before != nullptr ? before->number("total_ns") : 0;
    const double new_ns = after != nullptr ? after->number("total_ns") : 0;
    const char* verdict = before == nullptr ? "added" : "removed";
    Cell change;
    Cell judged;
    if (before != nullptr && after != nullptr) {
        change = new_ns / old_ns - 1;
        std::tie(verdict, judged) = judge(*before, *after);
    }
    if (std::max(old_ns, new_ns) < negligible_share * category_ns) verdict = "negligible";
    return {key.first,
            key.second,
            verdict,
            change,
            judged,
            new_ns - old_ns,
            cell(before, "total_ns"),
            cell(after, "total_ns"),
            cell(before, "count"),
            cell(after, "count"),
            std::abs(new_ns - old_ns)};
}

}  // namespace

Diff compare(const Report& before, const Report& after) {
    Diff diff{before.duration_ns, after.duration_ns,
              Table{.key = "changes",
                    .columns = {{"category", "what"},
                                {"name", "name", Unit::name},
                                {"verdict", "verdict"},
                                {"change", "change", Unit::fraction},
                                {"judged_change", "judged as", Unit::fraction},
                                {"change_ns", "by", Unit::ns},
                                {"old_total_ns", "old", Unit::ns},
                                {"new_total_ns", "new", Unit::ns},
                                {"old_count", "old count", Unit::count},
                                {"new_count", "new count", Unit::count},
                                {"absolute_change_ns", ""}}}};
    Rows old_rows = comparable_rows(before);
    const Rows new_rows = comparable_rows(after);
    follow_moved_regions(old_rows, new_rows);

    std::map<Key, std::array<const Row*, 2>> pairs;
    std::map<std::string, double> category_ns;
    for (size_t side = 0; side < 2; ++side) {
        for (const auto& [key, row] : side == 0 ? old_rows : new_rows) {
            pairs[key][side] = &row;
            category_ns[key.first] += row.number("total_ns") / 2;
        }
    }
    for (const auto& [key, rows] : pairs)
        diff.changes.rows.push_back(row_for(key, rows[0], rows[1], category_ns[key.first]));
    diff.changes.sort_by("absolute_change_ns");

    for (const auto& [which, report] : {std::pair("old", &before), std::pair("new", &after)}) {
        for (const std::string& gap : report->gaps)
            diff.notices.push_back(fmt::format("the {} trace is incomplete: {}", which, gap));
        if (!rows_of(report->tables, "statistics").empty())
            diff.notices.push_back(
                fmt::format("the {} trace holds statistics, which cover the whole run", which));
    }
    diff.comparable = std::ranges::any_of(
        pairs, [](const auto& pair) { return pair.second[0] && pair.second[1]; });
    if (!diff.comparable)
        diff.notices.emplace_back("the traces have no kernel, copy, region or range in common");
    return diff;
}

std::vector<std::string> Diff::slower_by(double fraction) const {
    std::vector<std::string> names;
    for (const std::vector<Cell>& cells : changes.rows)
        if (const Row row(changes, cells);
            row.text("verdict") == "slower" && row.number("judged_change") > fraction)
            names.push_back(row.text("name"));
    return names;
}

std::string to_text(const Diff& diff, size_t width) {
    constexpr size_t most_rows = 40;
    std::string text = fmt::format("the run took {}, and now {}\n", format_ns(diff.old_duration_ns),
                                   format_ns(diff.new_duration_ns));
    for (const std::string& notice : diff.notices) text += "note: " + printable(notice) + "\n";
    if (diff.changes.rows.empty()) return text;
    Table shown = diff.changes;
    const size_t unchanged = std::erase_if(shown.rows, [&](const std::vector<Cell>& cells) {
        const std::string verdict = Row(diff.changes, cells).text("verdict");
        return verdict == "noise" || verdict == "negligible";
    });
    if (shown.rows.empty())
        return text + fmt::format("nothing changed beyond noise, among {} compared\n", unchanged);
    if (unchanged != 0)
        shown.footer =
            fmt::format("{} more did not change beyond noise, or are negligible", unchanged);
    return text + "\n" + format_table(shown, width, most_rows);
}

}  // namespace keel::analysis
