// Findings: the few things that cost most. They are drawn from the report's tables alone, so that
// they hold for tables merged from many ranks too. Each findings/NAME.cpp defines, in this
// namespace,
//     void find_NAME(const Evidence& evidence, std::vector<Finding>& findings);
// and the build finds it.
#pragma once

#include <analysis/table.hpp>
#include <string_view>

namespace keel::analysis {

struct Finding {
    std::string kind;  ///< for scripts: "imbalance"
    uint64_t time_ns;  ///< of the run's wall time, which a perfect fix would save
    std::string what;  ///< a sentence without the time: "threads wait for the slowest one"
    std::string where;
    std::string advice;
};

/// One row of a table, read by column key.
class Row {
public:
    Row(const Table& table, const std::vector<Cell>& cells) : table_(&table), cells_(&cells) {}

    /// Null, 0 or "" for a cell that is not known or a column that does not exist.
    [[nodiscard]] const Cell* cell(std::string_view key) const;
    [[nodiscard]] double number(std::string_view key) const;
    [[nodiscard]] uint64_t integer(std::string_view key) const;
    [[nodiscard]] std::string text(std::string_view key) const;

private:
    const Table* table_;
    const std::vector<Cell>* cells_;
};

/// None if there is no such table.
std::vector<Row> rows_of(const std::vector<Table>& tables, std::string_view key);

struct Evidence {
    const std::vector<Table>& tables;
    uint64_t duration_ns;
    uint64_t ranks;  ///< at least 1

    [[nodiscard]] std::vector<Row> rows(std::string_view key) const { return rows_of(tables, key); }
    [[nodiscard]] uint64_t sum(std::string_view table, std::string_view column) const;
    /// Tables add up the ranks, which run side by side.
    [[nodiscard]] uint64_t per_rank(uint64_t ns) const { return ns / ranks; }
};

/// The costliest first. Those under a twentieth of the run, or a millisecond, are left out.
std::vector<Finding> find_all(const Evidence& evidence);

}  // namespace keel::analysis
