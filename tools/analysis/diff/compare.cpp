// Judging each figure of one run against the other's.
#include <fmt/format.h>

#include <algorithm>
#include <analysis/diff.hpp>
#include <cmath>
#include <utility>

#include "diff/figures.hpp"

namespace keel::analysis {
namespace {

using Group = Figure::Group;

/// A difference counts from this many standard errors.
constexpr double significant = 3;
/// A named thing is not judged if it is less than this of its category.
constexpr double least_share_of_category = 0.005;
/// A state, or any other span, is not judged if it changed by less than this of the run.
constexpr double least_change_of_run = 0.02;

struct Verdict {
    std::string_view word;
    double change;  ///< that it rests on
};

/// 1, -1, or 0 if they cannot be told apart.
int direction(const Estimate& before, const Estimate& after) {
    const double margin = significant * std::hypot(before.error, after.error);
    return (after.value - before.value > margin) - (before.value - after.value > margin);
}

/// The change is the amount's, or the median's if that is less and only it stands out from the
/// noise.
Verdict judge(const Figure& before, const Figure& after) {
    const double change = after.amount.value / before.amount.value - 1;
    if (const int by_total = direction(before.amount, after.amount); by_total != 0)
        return {by_total > 0 ? "slower" : "faster", change};
    const int by_median =
        before.typical && after.typical ? direction(*before.typical, *after.typical) : 0;
    if (by_median == 0 || by_median * change <= 0) return {"noise", 0};
    const double typical_change = after.typical->value / std::max(before.typical->value, 1.0) - 1;
    return by_median > 0 ? Verdict{"slower", std::min(change, typical_change)}
                         : Verdict{"faster", std::max(change, typical_change)};
}

/// What a change is weighed against.
struct Whole {
    double category;
    double old_run_ns;
    double longer_run_ns;
};

std::vector<Cell> row_for(const Figures::key_type& key, const Figure* before, const Figure* after,
                          const Whole& whole) {
    const Figure& either = before != nullptr ? *before : *after;
    const Figure absent{either.group};
    const Figure& old = before != nullptr ? *before : absent;
    const Figure& now = after != nullptr ? *after : absent;
    const double difference = now.amount.value - old.amount.value;
    const bool has_ratio = old.amount.value > 0 && now.amount.value > 0;

    Verdict verdict{before == nullptr ? "added" : "removed", NAN};
    if (before != nullptr && after != nullptr) verdict = judge(old, now);
    if (either.group == Group::function && std::isinf(verdict.change)) verdict.change = NAN;
    // A wait that triples from 1% of the run to 3% is no regression of 200%.
    if ((either.group == Group::state || either.group == Group::runtime_span) &&
        verdict.change != 0 && !std::isnan(verdict.change))
        verdict.change = (now.own_ns - old.own_ns) / std::max(whole.old_run_ns, 1.0);
    if (either.group == Group::named || either.group == Group::column
            ? either.is_time && std::max(old.amount.value, now.amount.value) <
                                    least_share_of_category * whole.category
            : either.group != Group::wall && verdict.word != "noise" &&
                  std::abs(now.own_ns - old.own_ns) < least_change_of_run * whole.longer_run_ns)
        verdict.word = "negligible";

    const auto time = [&](const Cell& cell) { return either.is_time ? cell : Cell(); };
    const auto value = [&](const Cell& cell) { return either.is_time ? Cell() : cell; };
    const auto compared = [&](const Figure* figure) {
        return figure != nullptr ? time(saturated(figure->amount.value)) : Cell();
    };
    return {key.first,
            key.second,
            std::string(verdict.word),
            has_ratio ? Cell(now.amount.value / old.amount.value - 1) : Cell(),
            std::isnan(verdict.change) ? Cell() : Cell(verdict.change),
            has_ratio ? time(old.amount.value / now.amount.value) : Cell(),
            time(difference),
            compared(before),
            compared(after),
            time(old.total),
            time(now.total),
            value(old.total),
            value(now.total),
            old.count,
            now.count,
            time(std::abs(difference)),
            uint64_t{either.group == Group::state || either.group == Group::runtime_span}};
}

Table blank_table() {
    return {.columns = {
                {"category", "what"},
                {"name", "name", Unit::name},
                {"verdict", "verdict"},
                {"change", "change", Unit::fraction},
                {"judged_change", "judged as", Unit::fraction},
                {"speed_up", "", Unit::number},
                {"change_ns", "by", Unit::ns},
                {"old_ns", "old", Unit::ns},
                {"new_ns", "new", Unit::ns},
                {"old_total_ns", ""},
                {"new_total_ns", ""},
                {"old_value", "old value", Unit::number, KEEL_MERGE_SUM, KEEL_COLUMN_HIDE_IF_ZERO},
                {"new_value", "new value", Unit::number, KEEL_MERGE_SUM, KEEL_COLUMN_HIDE_IF_ZERO},
                {"old_count", "old count", Unit::count, KEEL_MERGE_SUM, KEEL_COLUMN_HIDE_IF_ZERO},
                {"new_count", "new count", Unit::count, KEEL_MERGE_SUM, KEEL_COLUMN_HIDE_IF_ZERO},
                {"absolute_change_ns", ""},
                {"is_part_of_run", "", Unit::count, KEEL_MERGE_SUM, KEEL_COLUMN_PRIVATE}}};
}

/// Each name's old and new figure, of which one may be null.
std::map<Figures::key_type, std::array<const Figure*, 2>> paired(const Figures& before,
                                                                 const Figures& after) {
    std::map<Figures::key_type, std::array<const Figure*, 2>> pairs;
    for (const auto& [key, figure] : before) pairs[key][0] = &figure;
    for (const auto& [key, figure] : after) pairs[key][1] = &figure;
    return pairs;
}

Whole whole_of(double category, const Report& before, const Report& after) {
    return {category, static_cast<double>(before.recorded_ns),
            static_cast<double>(std::max(before.recorded_ns, after.recorded_ns))};
}

/// A function without samples in one run may still have run there, so it is never called added or
/// removed. One that has only a few samples in both runs is left out.
void add_functions(Diff& diff, const Report& before, const Report& after) {
    constexpr double least_ns = 5e7;
    if (diff.by_elapsed_time) return;
    const Figures old_figures = functions_of(before);
    const Figures new_figures = functions_of(after);
    if (old_figures.empty() || new_figures.empty()) return;
    const Figure unsampled = sampled_figure(0);
    for (const auto& [key, figures] : paired(old_figures, new_figures)) {
        const Figure* old = figures[0] != nullptr ? figures[0] : &unsampled;
        const Figure* now = figures[1] != nullptr ? figures[1] : &unsampled;
        if (std::max(old->own_ns, now->own_ns) >= least_ns)
            diff.functions.rows.push_back(row_for(key, old, now, whole_of(0, before, after)));
    }
}

void add_notices(Diff& diff, const Report& before, const Report& after) {
    for (const auto& [which, report] : {std::pair("old", &before), std::pair("new", &after)}) {
        for (const std::string& failure : report->failures)
            diff.notices.push_back(fmt::format("the {} run failed: {}", which, failure));
        for (const std::string& gap : report->gaps)
            diff.notices.push_back(fmt::format("the {} trace is incomplete: {}", which, gap));
        if (holds_statistics(*report))
            diff.notices.push_back(
                fmt::format("the {} trace holds statistics, which cover the whole run", which));
        if (is_partly_recorded(*report))
            diff.notices.push_back(
                fmt::format("of the {} run only {} was recorded, so that time is compared in place "
                            "of its wall time",
                            which, format_ns(report->recorded_ns)));
    }
    if (diff.by_elapsed_time && diff.comparable)
        diff.notices.push_back(
            fmt::format("the runs differ in their {} ({} and {}), so elapsed times are compared, "
                        "and not totals over all of those",
                        before.ranks != after.ranks ? "ranks" : "threads",
                        before.ranks != after.ranks ? before.ranks : before.threads,
                        before.ranks != after.ranks ? after.ranks : after.threads));
    if (!diff.comparable)
        diff.notices.emplace_back(
            "the traces have no kernel, copy, region, range or other span in common");
}

}  // namespace

Diff compare(const Report& before, const Report& after) {
    Diff diff{before.duration_ns,
              after.duration_ns,
              before.ranks != after.ranks || before.threads != after.threads,
              blank_table(),
              blank_table(),
              blank_table(),
              blank_table()};
    const Scale scale = !diff.by_elapsed_time                                 ? Scale::totals
                        : holds_statistics(before) || holds_statistics(after) ? Scale::per_process
                                                                              : Scale::elapsed;
    Figures old_figures = figures_of(before, scale);
    Figures new_figures = figures_of(after, scale);
    const std::string old_gpus = gpu_models_of(before);
    const std::string new_gpus = gpu_models_of(after);
    diff.gpus_differ = !old_gpus.empty() && !new_gpus.empty() && old_gpus != new_gpus;
    if (diff.gpus_differ)
        diff.notices.push_back(
            fmt::format("the old run was on {}, and the new on {}", old_gpus, new_gpus));
    add_gpu_work({&old_figures, &new_figures}, {&before, &after}, scale, diff.gpus_differ);
    follow_moved_lines(old_figures, new_figures);

    std::map<std::string, double> categories;
    for (const Figures* side : {&old_figures, &new_figures})
        for (const auto& [key, figure] : *side) categories[key.first] += figure.amount.value / 2;
    bool has_names = false;
    for (const auto& [key, figures] : paired(old_figures, new_figures)) {
        const auto [old, now] = figures;
        const Group group = (old != nullptr ? old : now)->group;
        const bool is_overall = group == Group::wall || group == Group::state;
        if (group == Group::state &&
            (old == nullptr || now == nullptr || old->own_ns + now->own_ns == 0))
            continue;
        has_names |= !is_overall;
        diff.comparable |= !is_overall && old != nullptr && now != nullptr;
        Table& table = is_overall              ? diff.overall
                       : group == Group::named ? diff.changes
                                               : diff.other_changes;
        table.rows.push_back(
            row_for(key, old, now, whole_of(categories[key.first], before, after)));
    }
    // Runs with no spans at all still have their lengths.
    diff.comparable |= !has_names && before.recorded_ns != 0 && after.recorded_ns != 0;
    add_functions(diff, before, after);
    for (Table* table : {&diff.overall, &diff.changes, &diff.other_changes, &diff.functions})
        table->sort_by("absolute_change_ns");
    std::ranges::stable_partition(
        diff.overall.rows, [](const std::vector<Cell>& row) { return row[0] == Cell("run"); });
    add_notices(diff, before, after);
    return diff;
}

std::vector<std::string> Diff::slower_by(double fraction) const {
    // Time that moves from one state to another is no regression if the run got faster for it.
    const std::vector<Row> wall = rows_of(overall);
    const bool is_faster = !wall.empty() && wall[0].text("verdict") == "faster";
    std::vector<std::string> names;
    for (const Table* table : {&overall, &changes, &other_changes})
        for (const Row& row : rows_of(*table))
            if (row.text("verdict") == "slower" && row.number("judged_change") > fraction &&
                !(is_faster && row.integer("is_part_of_run") != 0) &&
                std::ranges::find(names, row.text("name")) == names.end())
                names.push_back(row.text("name"));
    return names;
}

}  // namespace keel::analysis
