#include <algorithm>
#include <analysis/table.hpp>

namespace keel::analysis {

void Table::sort_by(const std::string& column_key) {
    const auto column =
        static_cast<size_t>(std::ranges::find(columns, column_key, &Column::key) - columns.begin());
    std::ranges::stable_sort(
        rows, [column](const auto& a, const auto& b) { return a.at(column) > b.at(column); });
}

void Table::hide_uninformative_columns() {
    for (size_t c = 0; c < columns.size(); ++c) {
        const auto all = [&](auto test) {
            return std::ranges::all_of(rows,
                                       [&](const std::vector<Cell>& row) { return test(row[c]); });
        };
        const uint32_t hints = columns[c].flags;
        if (((hints & KEEL_COLUMN_HIDE_IF_ZERO) != 0 &&
             all([](const Cell& cell) { return cell == Cell() || cell == Cell(uint64_t{0}); })) ||
            ((hints & KEEL_COLUMN_HIDE_IF_SAME) != 0 &&
             all([&](const Cell& cell) { return cell == rows[0][c]; })))
            columns[c].title.clear();
    }
}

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

std::vector<Row> rows_of(const Table& table) {
    std::vector<Row> rows;
    for (const std::vector<Cell>& cells : table.rows) rows.emplace_back(table, cells);
    return rows;
}

std::vector<Row> rows_of(const std::vector<Table>& tables, std::string_view key) {
    const auto table = std::ranges::find(tables, key, &Table::key);
    return table != tables.end() ? rows_of(*table) : std::vector<Row>();
}

}  // namespace keel::analysis
