// A table of results. The text report, the JSON and the listings are all drawn from these.
#pragma once

#include <keel/ext/analysis.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace keel::analysis {

enum class Unit : uint32_t {
    text = KEEL_UNIT_TEXT,
    name = KEEL_UNIT_NAME,
    count = KEEL_UNIT_COUNT,
    number = KEEL_UNIT_NUMBER,
    ns = KEEL_UNIT_NS,
    bytes = KEEL_UNIT_BYTES,
    fraction = KEEL_UNIT_FRACTION,
};

/// Past this many names, as with ranges that carry a step number, the rest share one row.
inline constexpr size_t most_names = 5000;
inline constexpr const char* other_names = "(all other names)";

struct Column {
    std::string key;    ///< in JSON, with its unit: "total_ns"
    std::string title;  ///< in text; empty for a column that only the JSON has
    Unit unit = Unit::text;
    uint32_t merge = KEEL_MERGE_KEY;
    uint32_t flags = 0;  ///< keel_column_flags
};

/// The first alternative is "not known": null in JSON and "-" in text.
using Cell = std::variant<std::monostate, std::string, uint64_t, double>;

struct Table {
    std::string key;  ///< of its array in `keel report --json`
    std::string title;
    std::vector<Column> columns;
    std::vector<std::vector<Cell>> rows = {};  ///< the most important first
    std::string footer = {};                   ///< a line under the table
    uint32_t position = 0;                     ///< tables appear from the lowest up
    uint32_t flags = 0;                        ///< keel_table_flags

    /// Puts the rows with the most in that column first.
    void sort_by(const std::string& column_key);
    /// Takes the titles from the columns whose flags say that they tell nothing here.
    void hide_uninformative_columns();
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

std::vector<Row> rows_of(const Table& table);
/// None if there is no such table.
std::vector<Row> rows_of(const std::vector<Table>& tables, std::string_view key);

/// The whole part of a real, or the nearest that fits.
inline uint64_t saturated(long double value) {
    return value >= 0x1p64L ? UINT64_MAX : value > 0 ? static_cast<uint64_t>(value) : 0;
}

std::string format_cell(const Cell& cell, Unit unit);
inline std::string format_ns(uint64_t ns) { return format_cell(ns, Unit::ns); }
inline std::string format_bytes(uint64_t bytes) { return format_cell(bytes, Unit::bytes); }

/// `text` with control characters and broken UTF-8 made visible, so that a terminal only shows it.
std::string printable(const std::string& text);

/// Gives up what says least first: deep template arguments, then the middle. A file and line at the
/// end always stay, so the result can be wider than `width`.
std::string shortened(std::string name, size_t width);

/// The width of the terminal on `fd`, or a width fit for a log file.
size_t terminal_width(int fd);

/// At most `max_rows` rows, within `width` columns if shortening names can achieve that.
std::string format_table(const Table& table, size_t width, size_t max_rows = SIZE_MAX);

}  // namespace keel::analysis
