#include <algorithm>
#include <analysis/findings.hpp>

namespace keel::analysis {

#define KEEL_PART(name) void find_##name(const Evidence& evidence, std::vector<Finding>& findings);
#include "findings.inc"
#undef KEEL_PART

const Cell* Row::cell(std::string_view key) const {
    const auto column = std::ranges::find(table_->columns, key, &Column::key);
    return column == table_->columns.end()
               ? nullptr
               : &cells_->at(static_cast<size_t>(column - table_->columns.begin()));
}

double Row::number(std::string_view key) const {
    const auto* real = std::get_if<double>(cell(key));
    return real != nullptr ? *real : static_cast<double>(integer(key));
}

uint64_t Row::integer(std::string_view key) const {
    const auto* value = std::get_if<uint64_t>(cell(key));
    return value != nullptr ? *value : 0;
}

std::string Row::text(std::string_view key) const {
    const auto* value = std::get_if<std::string>(cell(key));
    return value != nullptr ? *value : "";
}

std::vector<Row> rows_of(const std::vector<Table>& tables, std::string_view key) {
    std::vector<Row> rows;
    if (const auto table = std::ranges::find(tables, key, &Table::key); table != tables.end())
        for (const std::vector<Cell>& cells : table->rows) rows.emplace_back(*table, cells);
    return rows;
}

uint64_t Evidence::sum(std::string_view table, std::string_view column) const {
    uint64_t total = 0;
    for (const Row& row : rows(table)) total += row.integer(column);
    return total;
}

std::vector<Finding> find_all(const Evidence& evidence) {
    std::vector<Finding> findings;
#define KEEL_PART(name) find_##name(evidence, findings);
#include "findings.inc"  // NOLINT(readability-duplicate-include)
#undef KEEL_PART

    const uint64_t least_ns = std::max<uint64_t>(evidence.duration_ns / 20, 1'000'000);
    std::erase_if(findings,
                  [least_ns](const Finding& finding) { return finding.time_ns < least_ns; });
    std::ranges::stable_sort(findings, std::greater(), &Finding::time_ns);
    return findings;
}

}  // namespace keel::analysis
