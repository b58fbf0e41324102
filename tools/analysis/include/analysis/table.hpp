// A table of results. The text report, the JSON and the listings are all drawn from these.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace keel::analysis {

/// How a column reads in text. JSON always has the plain value.
enum class Unit {
    text,      ///< never shortened
    name,      ///< shortened to fit the terminal
    count,     ///< 12,345
    number,    ///< four significant digits
    ns,        ///< 1.25 ms
    bytes,     ///< 4.00 MiB
    fraction,  ///< 0.25 reads 25.0%
};

struct Column {
    std::string key;    ///< in JSON, with its unit: "total_ns"
    std::string title;  ///< in text; empty for a column that only the JSON has
    Unit unit = Unit::text;
};

/// The first alternative is "not known": null in JSON and "-" in text.
using Cell = std::variant<std::monostate, std::string, uint64_t, double>;

struct Table {
    std::string key;  ///< of its array in `keel report --json`
    std::string title;
    std::vector<Column> columns;
    std::vector<std::vector<Cell>> rows = {};  ///< the most important first
    std::string footer = {};                   ///< a line under the table
    int rank = 0;                              ///< tables appear from the lowest rank up
    bool in_summary = false;                   ///< `keel run` prints its first rows

    /// Puts the rows with the most in that column first.
    void sort_by(const std::string& column_key);
};

/// The whole part of a real, or the nearest that fits.
inline uint64_t saturated(long double value) {
    return value >= 0x1p64L ? UINT64_MAX : value > 0 ? static_cast<uint64_t>(value) : 0;
}

std::string format_cell(const Cell& cell, Unit unit);
inline std::string format_ns(uint64_t ns) { return format_cell(ns, Unit::ns); }
inline std::string format_bytes(uint64_t bytes) { return format_cell(bytes, Unit::bytes); }

/// `text` with control characters and broken UTF-8 made visible, so that a terminal only shows it.
std::string printable(const std::string& text);

/// At most `width` characters. Gives up what says least first: deep template arguments, then the
/// middle.
std::string shortened(std::string name, size_t width);

/// The width of the terminal on `fd`, or a width fit for a log file.
size_t terminal_width(int fd);

/// At most `max_rows` rows, within `width` columns if shortening names can achieve that.
std::string format_table(const Table& table, size_t width, size_t max_rows = SIZE_MAX);

}  // namespace keel::analysis
