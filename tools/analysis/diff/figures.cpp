#include "diff/figures.hpp"

#include <cmath>
#include <set>

#include "code/lines.hpp"
#include "model/event_types.hpp"
#include "model/thread.hpp"

namespace keel::analysis {
namespace {

using Group = Figure::Group;

// One run shows nothing of how runs differ, so each figure is taken to be at least this unsure.
constexpr double floor_of_mean = 0.005;
constexpr double floor_of_median = 0.012;  // which is also read from a histogram
constexpr double floor_of_few = 0.03;
constexpr double few = 5;
/// By this much any run's start and end vary.
constexpr double jitter_ns = 2e6;

bool is_statistics(const Row& row) { return row.cell("timed") != nullptr; }

Figure elapsed_figure(Group group, double ns) {
    return {.group = group,
            .total = saturated(ns),
            .amount = {ns, std::hypot(ns * floor_of_few, jitter_ns)},
            .own_ns = ns};
}

/// A run's length is that of its main threads, and of its GPUs.
void add_states(Figures& figures, const Report& report) {
    constexpr std::pair<const char*, const char*> of_threads[] = {
        {"serial_ns", "serial code"},
        {"computing_ns", "computing"},
        {"overhead_ns", "in runtimes"},
        {"gpu_wait_ns", "waiting for a GPU"},
        {"thread_wait_ns", "waiting for threads"},
        {"task_wait_ns", "waiting for tasks"},
        {"lock_wait_ns", "waiting for locks"},
        {"rank_wait_ns", "waiting in MPI"},
        {"system_wait_ns", "waiting for the system"}};
    constexpr std::pair<const char*, const char*> of_gpus[] = {
        {"kernel_ns", "GPU in kernels"},
        {"communication_ns", "GPU communicating"},
        {"copy_ns", "GPU copying"},
        {"idle_ns", "GPU idle"}};
    std::map<std::string, double> totals;
    std::map<std::string, double> gpus;  // by process
    const std::vector<Row> rows = rows_of(report.tables, "states");
    const auto is_gpu = [](const Row& row) { return *row.cell("idle_ns") != Cell(); };
    for (const Row& row : rows) gpus[row.text("process")] += is_gpu(row);
    for (const Row& row : rows) {
        if (is_gpu(row))
            for (const auto& [key, name] : of_gpus)
                totals[name] += row.number(key) / gpus[row.text("process")];
        if (row.text("track") != "main thread") continue;
        for (const auto& [key, name] : of_threads) totals[name] += row.number(key);
        totals["computing"] -= row.number("serial_ns");
    }
    for (const auto& [name, ns] : totals)
        figures.emplace(
            std::pair("state", name),
            elapsed_figure(Group::state, ns / static_cast<double>(report.concurrent_processes)));
}

/// `usual` is the meaning of the kind. Nothing for what says nothing of speed.
std::optional<std::pair<const char*, Group>> category_of(uint32_t usual, uint32_t meaning) {
    if (usual == KEEL_MEANING_REGION) return {{"region", Group::named}};
    if (usual == KEEL_MEANING_RANGE) return {{"range", Group::named}};
    if (usual == KEEL_MEANING_COPY) return {{"copy", Group::named}};
    if (usual == KEEL_MEANING_KERNEL) return {{"kernel", Group::named}};
    if (meaning == KEEL_MEANING_LIFETIME || is_pause(meaning)) return {};
    return {{"span", state_of(meaning) != no_state ? Group::runtime_span : Group::other_span}};
}

Figure figure_of_events(const Row& row, Group group, const Report& report, Scale scale) {
    constexpr double error_by_quartiles = 1.2533 / 1.349;  // of a normal sample's median
    const double total = row.number("total_ns");
    const double count = std::max(
        is_statistics(row) ? row.number("timed") : row.number("count") - row.number("open"), 1.0);
    const double per_process = 1 / static_cast<double>(report.concurrent_processes);
    const double elapsed =
        is_statistics(row) ? per_process : per_process * row.number("busiest_ns") / total;
    const double factor = scale == Scale::totals        ? 1
                          : scale == Scale::per_process ? per_process
                                                        : elapsed;

    Figure figure{.group = group, .total = *row.cell("total_ns"), .count = *row.cell("count")};
    figure.amount = {factor * total,
                     factor * std::hypot(row.number("deviation_ns") * std::sqrt(count),
                                         total * (count < few ? floor_of_few : floor_of_mean))};
    figure.own_ns = elapsed * (is_statistics(row) ? total : row.number("self_ns"));
    if (count < few) return figure;
    // The buckets of the statistics plugin are twice as wide.
    const double floor = floor_of_median * (is_statistics(row) ? 2 : 1);
    const double typical = row.number("p50_ns") * count;
    const double spread = (row.number("p75_ns") - row.number("p25_ns")) * error_by_quartiles;
    figure.typical = {factor * typical,
                      factor * std::hypot(spread * std::sqrt(count), typical * floor)};
    return figure;
}

void add_events(Figures& figures, const Table& table, const Report& report, Scale scale) {
    for (const Row& row : rows_of(table)) {
        const auto known = report.meanings.find(row.text("kind"));
        const uint32_t usual =
            known != report.meanings.end() ? known->second : uint32_t{KEEL_MEANING_PLAIN};
        const auto category = category_of(usual, row.integer("meaning") != 0
                                                     ? static_cast<uint32_t>(row.integer("meaning"))
                                                     : usual);
        if (!category || row.integer("total_ns") == 0 || row.cell("count") == nullptr) continue;
        const std::string name =
            (category->second == Group::named ? "" : row.text("kind") + ": ") + row.text("name");
        figures.emplace(std::pair(category->first, name),
                        figure_of_events(row, category->second, report, scale));
    }
}

void add_judged_column(Figures& figures, const Table& table, const Column& judged,
                       const Report& report, Scale scale) {
    const bool is_time = judged.unit == Unit::ns;
    const bool adds_up = judged.merge == KEEL_MERGE_SUM || judged.merge == KEEL_MERGE_DURATIONS;
    const double factor = is_time && adds_up && scale != Scale::totals
                              ? 1 / static_cast<double>(report.concurrent_processes)
                              : 1;
    for (const Row& row : rows_of(table)) {
        std::string name;
        for (const Column& column : table.columns)
            if (column.merge == KEEL_MERGE_KEY && *row.cell(column.key) != Cell())
                name +=
                    (name.empty() ? "" : ", ") + format_cell(*row.cell(column.key), column.unit);
        const double value = factor * row.number(judged.key);
        if (value <= 0) continue;
        figures.emplace(std::pair(table.key + "." + judged.key, name.empty() ? judged.key : name),
                        Figure{.group = Group::column,
                               .total = *row.cell(judged.key),
                               .is_time = is_time,
                               .amount = {value, value * floor_of_few}});
    }
}

/// "parallel in f (a.c:12)" is {"parallel in f (a.c", 12}; a name with no place has no number.
std::pair<std::string, uint64_t> split_place(const std::string& name) {
    const size_t at = name.find_last_of(":+");
    if (at == std::string::npos || !name.ends_with(')')) return {name, 0};
    return {name.substr(0, at), std::strtoull(name.c_str() + at + 1, nullptr, 0)};
}

/// Adds up a table's GPU time by `name_of(row)`.
template <class NameOf>
Figures gpu_time_in(const Report& report, Scale scale, const char* category, const char* table,
                    const char* column, NameOf name_of) {
    std::map<std::string, std::pair<uint64_t, uint64_t>> totals;  // a time and a count
    for (const Row& row : rows_of(report.tables, table)) {
        if (row.integer(column) == 0) continue;
        auto& [ns, count] = totals[name_of(row)];
        ns += row.integer(column);
        count += row.integer("count");
    }
    Figures figures;
    for (const auto& [name, total] : totals) {
        const double ns =
            static_cast<double>(total.first) /
            (scale == Scale::totals ? 1 : static_cast<double>(report.concurrent_processes));
        figures.emplace(std::pair(category, name),
                        Figure{.group = Group::named,
                               .total = total.first,
                               .count = total.second != 0 ? Cell(total.second) : Cell(),
                               .amount = {ns, ns * floor_of_few}});
    }
    return figures;
}

}  // namespace

void add_gpu_work(std::array<Figures*, 2> figures, std::array<const Report*, 2> reports,
                  Scale scale, bool with_stacks) {
    const auto add = [&](const char* category, const char* table, const char* column,
                         auto name_of) {
        Figures before = gpu_time_in(*reports[0], scale, category, table, column, name_of);
        Figures after = gpu_time_in(*reports[1], scale, category, table, column, name_of);
        if (before.empty() || after.empty()) return false;
        figures[0]->merge(before);
        figures[1]->merge(after);
        return true;
    };
    add("operator", "operators", "total_ns", [](const Row& row) { return row.text("name"); });
    if (!add("line", "operator_lines", "total_ns",
             [](const Row& row) { return row.text("location"); }) &&
        with_stacks)
        add("line", "lines", "gpu_ns", [](const Row& row) {
            return row.text("function") + " (" + row.text("location") + ")";
        });
}

std::string gpu_models_of(const Report& report) {
    std::set<std::string> models;
    for (const Row& row : rows_of(report.tables, "gpus")) models.insert(row.text("name"));
    std::string text;
    for (const std::string& model : models) text += (text.empty() ? "" : " and ") + model;
    return text;
}

Figures figures_of(const Report& report, Scale scale) {
    Figures figures;
    if (report.recorded_ns != 0)
        figures.emplace(std::pair("run", "wall time"),
                        elapsed_figure(Group::wall, static_cast<double>(report.recorded_ns)));
    add_states(figures, report);
    for (const Table& table : report.tables) {
        if ((table.flags & KEEL_TABLE_EVENT_TOTALS) != 0) add_events(figures, table, report, scale);
        for (const Column& column : table.columns)
            if ((column.flags & KEEL_COLUMN_JUDGED) != 0)
                add_judged_column(figures, table, column, report, scale);
    }
    return figures;
}

Figure sampled_figure(double ns) {
    constexpr double usual_period_ns = 1e7;
    Figure figure = elapsed_figure(Group::function, ns);
    // A count of samples varies by its square root, and a count of none by about one.
    const double sampling_error = std::sqrt(std::max(ns, usual_period_ns) * usual_period_ns);
    figure.amount.error = std::hypot(figure.amount.error, sampling_error);
    return figure;
}

Figures functions_of(const Report& report) {
    const std::vector<Row> lines = rows_of(report.tables, "lines");
    std::map<std::string, double> totals;
    for (const Row& row : lines.empty() ? rows_of(report.tables, "functions") : lines) {
        std::string name = row.text("function");
        if (name == no_name) name += " in " + row.text("in");
        totals[name] += row.number("self_ns") + (lines.empty() ? 0 : row.number("blocked_ns"));
    }
    Figures figures;
    for (const auto& [name, ns] : totals)
        if (ns > 0) figures.emplace(std::pair("function", name), sampled_figure(ns));
    return figures;
}

bool holds_statistics(const Report& report) {
    return std::ranges::any_of(report.tables, [](const Table& table) {
        return (table.flags & KEEL_TABLE_EVENT_TOTALS) != 0 && !table.rows.empty() &&
               is_statistics(Row(table, table.rows[0]));
    });
}

void follow_moved_lines(Figures& before, const Figures& after) {
    using Key = Figures::key_type;
    std::map<Key, std::array<std::map<uint64_t, Key>, 2>> functions;
    for (size_t side = 0; side < 2; ++side) {
        for (const auto& [key, figure] : side == 0 ? before : after) {
            const auto [function, line] = split_place(key.second);
            if (key.first == "region" || key.first == "line" || figure.group == Group::runtime_span)
                functions[{key.first, function}][side][line] = key;
        }
    }
    Figures moved;
    for (const auto& [function, sides] : functions) {
        if (sides[0].size() != sides[1].size()) continue;
        auto now = sides[1].begin();
        for (const auto& [line, key] : sides[0])
            moved.emplace((now++)->second, before.extract(key).mapped());
    }
    before.merge(moved);
}

}  // namespace keel::analysis
