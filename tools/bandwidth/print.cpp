// The results, as tables or as JSON.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <analysis/table.hpp>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <span>
#include <utility>

#include "report.hpp"

namespace keel::bandwidth {
namespace {

using analysis::Cell;
using analysis::Table;
using analysis::Unit;
using Json = nlohmann::ordered_json;
using Results = std::span<const Result>;

// Each in the order of its enum.
constexpr const char* mode_titles[] = {"One-way copies", "Two-way copies", "Kernel reads",
                                       "Kernel writes"};
constexpr const char* grain_names[] = {"coarse", "fine", "extended-fine", "kernarg"};
constexpr const char* outcome_names[] = {"verified", "wrong-data", "no-access", "no-memory",
                                         "no-kernel"};

template <class Enum, size_t N>
const char* name_of(Enum value, const char* const (&names)[N]) {
    return names[static_cast<size_t>(value)];
}

/// One end of a transfer: a pool, or the GPU whose kernel reads or writes.
struct End {
    End(const Report& report, size_t index, bool is_pool)
        : agent(report.agents[is_pool ? report.pools[index].agent : index].label),
          pool(is_pool ? Json(index) : Json()),
          text(agent) {
        if (is_pool && report.pools[index].grain != Grain::coarse)
            text += fmt::format(" {}", name_of(report.pools[index].grain, grain_names));
    }
    std::string agent;
    Json pool;
    std::string text;
};

End source_of(const Report& report, const Transfer& transfer) {
    return {report, transfer.from, transfer.mode != Mode::write};
}
End target_of(const Report& report, const Transfer& transfer) {
    return {report, transfer.to, transfer.mode != Mode::read};
}

/// A transfer can be shorter than a tick of the clock, and then has no rate.
Cell gb_per_s(const Result& result, double ns) {
    return ns > 0 ? Cell(static_cast<double>(result.moved_bytes()) / ns) : Cell();
}

Cell duration(double ns) { return static_cast<uint64_t>(std::llround(ns)); }

Json result_json(const Report& report, const Result& result) {
    const auto if_measured = [&](const Json& value) {
        return result.outcome == Outcome::verified ? value : Json();
    };
    const auto rate = [&](double ns) {
        const Cell cell = gb_per_s(result, ns);
        return std::holds_alternative<double>(cell) ? Json(std::get<double>(cell)) : Json();
    };
    const End from = source_of(report, result.transfer);
    const End to = target_of(report, result.transfer);
    return {{"mode", name_of(result.transfer.mode, mode_names)},
            {"src_agent", from.agent},
            {"src_pool", from.pool},
            {"dst_agent", to.agent},
            {"dst_pool", to.pool},
            {"size_bytes", result.size_bytes},
            {"moved_bytes", result.moved_bytes()},
            {"status", name_of(result.outcome, outcome_names)},
            {"cause", result.cause.empty() ? Json() : Json(result.cause)},
            {"clock", if_measured(result.gpu_clock ? "gpu" : "host")},
            {"mean_ns", if_measured(result.mean_ns)},
            {"best_ns", if_measured(result.best_ns)},
            {"mean_gb_per_s", rate(result.mean_ns)},
            {"best_gb_per_s", rate(result.best_ns)}};
}

std::vector<std::string> barred_from(const Report& report, const PoolInfo& pool) {
    std::vector<std::string> labels;
    for (size_t agent = 0; agent < report.agents.size(); ++agent)
        if (!pool.open_to[agent]) labels.push_back(report.agents[agent].label);
    return labels;
}

void print_json(const Request& request, const Report& report) {
    Json all = {{"repeats", request.repeats}, {"pools", Json::array()}, {"results", Json::array()}};
    for (const PoolInfo& pool : report.pools)
        all["pools"].push_back({{"pool", all["pools"].size()},
                                {"agent", report.agents[pool.agent].label},
                                {"name", report.agents[pool.agent].name},
                                {"grain", name_of(pool.grain, grain_names)},
                                {"size_bytes", pool.size_bytes},
                                {"closed_to", barred_from(report, pool)}});
    for (const Result& result : report.results)
        all["results"].push_back(result_json(report, result));
    fmt::print("{}\n", all.dump(2, ' ', false, Json::error_handler_t::replace));
}

Table pool_table(const Report& report) {
    Table table{"pools",
                "Memory pools",
                {{"pool", "Pool", Unit::count},
                 {"agent", "Agent"},
                 {"name", "Name", Unit::name},
                 {"grain", "Grain"},
                 {"size", "Size", Unit::bytes},
                 {"closed_to", "Closed to", Unit::name}}};
    for (const PoolInfo& pool : report.pools) {
        const AgentInfo& agent = report.agents[pool.agent];
        const std::string barred = fmt::format("{}", fmt::join(barred_from(report, pool), ", "));
        table.rows.push_back({uint64_t{table.rows.size()}, agent.label, agent.name,
                              name_of(pool.grain, grain_names), pool.size_bytes,
                              barred.empty() ? Cell() : Cell(barred)});
    }
    return table;
}

/// The results of one mode and one size, each shown by `text_of`.
template <class TextOf>
Table matrix(const Report& report, Results results, const char* what, TextOf text_of) {
    const Mode mode = results.front().transfer.mode;
    std::map<size_t, std::string> sources;
    std::map<size_t, std::string> targets;
    std::map<std::pair<size_t, size_t>, Cell> cells;
    for (const Result& result : results) {
        const Transfer& transfer = result.transfer;
        sources[transfer.from] = source_of(report, transfer).text;
        targets[transfer.to] = target_of(report, transfer).text;
        Cell& cell = cells[{transfer.from, transfer.to}];
        cell = result.outcome != Outcome::verified
                   ? name_of(result.outcome, outcome_names)
                   : text_of(result) + (result.gpu_clock ? "" : "*");
        if (mode == Mode::two_way) cells[{transfer.to, transfer.from}] = cell;
    }
    Table table{"matrix",
                fmt::format("{} of {}: {}, mean (best)", name_of(mode, mode_titles),
                            analysis::format_bytes(results.front().size_bytes), what),
                {{"from", "From \\ to"}}};
    for (const auto& [to, title] : targets) table.columns.push_back({"to", title});
    for (const auto& [from, title] : sources) {
        auto& row = table.rows.emplace_back(1, Cell(title));
        for (const auto& target : targets) row.push_back(cells[{from, target.first}]);
    }
    return table;
}

/// The results of one transfer, by size.
Table sweep(const Report& report, Results results) {
    const Transfer& transfer = results.front().transfer;
    Table table{
        "sweep",
        fmt::format("{}: {} {} {}", name_of(transfer.mode, mode_titles),
                    source_of(report, transfer).text, transfer.mode == Mode::two_way ? "and" : "to",
                    target_of(report, transfer).text),
        {{"size", "Size", Unit::bytes},
         {"mean", "Mean", Unit::ns},
         {"best", "Best", Unit::ns},
         {"mean_rate", "Mean GB/s", Unit::number},
         {"best_rate", "Best GB/s", Unit::number},
         {"status", "Status"}}};
    for (const Result& result : results) {
        const bool measured = result.outcome == Outcome::verified;
        table.rows.push_back({result.size_bytes, measured ? duration(result.mean_ns) : Cell(),
                              measured ? duration(result.best_ns) : Cell(),
                              gb_per_s(result, result.mean_ns), gb_per_s(result, result.best_ns),
                              name_of(result.outcome, outcome_names) +
                                  std::string(measured && !result.gpu_clock ? "*" : "")});
    }
    return table;
}

std::vector<Table> result_tables(const Report& report, size_t size_count) {
    const auto both = [](const Cell& mean, const Cell& best, Unit unit) {
        return fmt::format("{} ({})", format_cell(mean, unit), format_cell(best, unit));
    };
    std::vector<Table> tables;
    for (Results rest = report.results; !rest.empty();) {
        size_t count = size_count;
        while (size_count == 1 && count < rest.size() &&
               rest[count].transfer.mode == rest.front().transfer.mode)
            ++count;
        const Results part = rest.first(count);
        rest = rest.subspan(count);
        if (size_count > 1) {
            tables.push_back(sweep(report, part));
        } else {
            tables.push_back(matrix(report, part, "GB/s", [&](const Result& r) {
                return both(gb_per_s(r, r.mean_ns), gb_per_s(r, r.best_ns), Unit::number);
            }));
            tables.push_back(matrix(report, part, "time", [&](const Result& r) {
                return both(duration(r.mean_ns), duration(r.best_ns), Unit::ns);
            }));
        }
        for (const Result& result : part)
            if (result.outcome == Outcome::verified && !result.gpu_clock)
                tables.back().footer = "* by the host's clock";
    }
    return tables;
}

/// Tells each cause once. Pairs that the machine bars or has no room for are no failure, unless
/// nothing else was measured.
int explain(const Report& report) {
    std::set<std::string> told;
    bool measured = report.results.empty();
    bool failed = false;
    for (const Result& result : report.results) {
        const bool fault =
            result.outcome == Outcome::wrong_data || result.outcome == Outcome::no_kernel;
        measured |= result.outcome == Outcome::verified;
        failed |= fault;
        if (!result.cause.empty() && told.insert(result.cause).second)
            fmt::print(stderr, "keel: {}{}\n", fault ? "" : "note: ", result.cause);
    }
    return measured && !failed ? 0 : 1;
}

}  // namespace

int print(const Request& request, const Report& report) {
    if (request.json) {
        print_json(request, report);
    } else {
        const char* gap = "";
        for (const Table& table : request.modes.empty()
                                      ? std::vector{pool_table(report)}
                                      : result_tables(report, request.sizes_bytes.size()))
            fmt::print("{}{}", std::exchange(gap, "\n"),
                       analysis::format_table(table, analysis::terminal_width(STDOUT_FILENO)));
    }
    std::fflush(stdout);
    return explain(report);
}

}  // namespace keel::bandwidth
