// The rows of one table, merged by the rules of its columns as they are added.
#pragma once

#include <analysis/analysers.hpp>
#include <analysis/durations.hpp>
#include <span>
#include <unordered_map>

namespace keel::analysis {

class MergedRows {
public:
    struct Entry {
        std::vector<Cell> cells;  ///< one for each column; those that are worked out are unknown
        Durations durations;
    };

    explicit MergedRows(const TableRules& rules) : rules_(&rules) {}

    /// As keel_analysis.add_row. With `durations`, those stand in for the cell of that column.
    /// Throws std::invalid_argument if the cells do not fit the table.
    void add(std::span<const keel_cell> given, const Durations* durations = nullptr);
    void add(Entry entry);
    void add(MergedRows&& other);

    [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
    [[nodiscard]] const TableRules& rules() const { return *rules_; }
    /// Sorted, and with every column filled in.
    [[nodiscard]] Table to_table() const;

private:
    [[nodiscard]] std::string key_of(const std::vector<Cell>& cells,
                                     std::optional<size_t> left_out = {}) const;
    void combine(Entry& into, const Entry& more) const;

    const TableRules* rules_;
    std::vector<Entry> entries_;
    std::unordered_map<std::string, size_t> by_key_;
    std::unordered_map<std::string, size_t> name_counts_;  // by the keys that are not limited
};

Cell cell_of(const keel_cell& cell);
/// Its text is `cell`'s own.
keel_cell view_of(const Cell& cell);

}  // namespace keel::analysis
