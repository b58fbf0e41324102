// Adding up the reports of several ranks.
#include <algorithm>
#include <analysis/report.hpp>

namespace keel::analysis {
namespace {

enum class Rule { identity, sum, least, most, average };

/// A column's key and unit say how it merges. Percentiles and ratios can only be averaged.
Rule rule_for(const Column& column) {
    const std::string& key = column.key;
    if (key == "next") return Rule::most;
    if (column.unit == Unit::text || column.unit == Unit::name || key == "line" || key == "pass" ||
        key == "rank" || key == "size_bytes")
        return Rule::identity;
    if (key.starts_with("min")) return Rule::least;
    if (key.starts_with("max") || key == "threads") return Rule::most;
    const bool is_percentile =
        key.size() > 1 && key[0] == 'p' && std::isdigit(static_cast<unsigned char>(key[1])) != 0;
    if (column.unit == Unit::number || column.unit == Unit::fraction || is_percentile ||
        key.starts_with("mean") || key.starts_with("deviation"))
        return Rule::average;
    return Rule::sum;
}

double real_of(const Cell& cell) {
    const auto* integer = std::get_if<uint64_t>(&cell);
    return integer != nullptr ? static_cast<double>(*integer) : std::get<double>(cell);
}

/// `share` is the weight of `more` in an average.
void combine(Cell& into, const Cell& more, Rule rule, double share) {
    if (more.index() == 0) return;
    if (into.index() != more.index() || (rule == Rule::least && more < into) ||
        (rule == Rule::most && more > into)) {
        into = more;
    } else if (rule == Rule::sum && std::holds_alternative<uint64_t>(into)) {
        std::get<uint64_t>(into) += std::get<uint64_t>(more);
    } else if ((rule == Rule::sum || rule == Rule::average) &&
               !std::holds_alternative<std::string>(into)) {
        const double value =
            real_of(into) +
            (rule == Rule::sum ? real_of(more) : share * (real_of(more) - real_of(into)));
        into = std::holds_alternative<double>(into) ? Cell(value) : Cell(saturated(value));
    }
}

}  // namespace

void Merger::add_table(const Table& table) {
    const auto found = std::ranges::find(report_.tables, table.key, &Table::key);
    Table& into =
        found != report_.tables.end()
            ? *found
            : report_.tables.emplace_back(Table{
                  table.key, table.title, table.columns, {}, {}, table.rank, table.in_summary});
    if (into.columns.size() != table.columns.size()) return;
    std::vector<Rule> rules;
    for (const Column& column : into.columns) rules.push_back(rule_for(column));

    for (const std::vector<Cell>& row : table.rows) {
        std::vector<Cell> identity{table.key};
        for (size_t c = 0; c < row.size(); ++c)
            if (rules[c] == Rule::identity) identity.push_back(row[c]);
        const auto [place, is_new] = places_.try_emplace(identity, Place{into.rows.size(), 0});
        const double weight = std::max(Row(table, row).number("count"), 1.0);
        place->second.weight += weight;
        if (is_new) into.rows.push_back(row);
        for (size_t c = 0; c < row.size() && !is_new; ++c)
            combine(into.rows[place->second.row][c], row[c], rules[c],
                    weight / place->second.weight);
    }
}

void Merger::add(const Report& share) {
    if (report_.program.empty()) report_.program = share.program;
    report_.run = share.run;
    report_.duration_ns = std::max(report_.duration_ns, share.duration_ns);
    for (const auto total : {&Report::processes, &Report::ranks, &Report::threads, &Report::events,
                             &Report::open_spans, &Report::lost})
        report_.*total += share.*total;
    for (const auto& [cause, events] : share.lost_by_cause) report_.lost_by_cause[cause] += events;
    for (const auto lines : {&Report::gaps, &Report::notices})
        for (const std::string& line : share.*lines)
            if (std::ranges::find(report_.*lines, line) == (report_.*lines).end())
                (report_.*lines).push_back(line);
    for (const Table& table : share.tables) add_table(table);
}

Report Merger::finish() {
    for (Table& table : report_.tables) {
        for (const char* key :
             {"self_ns", "gap_ns", "total_ns", "wait_ns", "work_ns", "busy_ns", "compute_ns"}) {
            if (std::ranges::find(table.columns, key, &Column::key) == table.columns.end())
                continue;
            table.sort_by(key);
            break;
        }
    }
    conclude(report_);
    return std::move(report_);
}

}  // namespace keel::analysis
