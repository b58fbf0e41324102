// Builds an analyser's tables at compile time, and the cells that fill them.
#pragma once

#include <keel/ext/analysis.h>

#include <concepts>
#include <span>
#include <string>

namespace keel {
inline namespace v1 {

/// Builds a keel_column. Each function returns a copy with one of keel_column_flags set:
/// `keel::column::time("total_ns", "time").judged()`.
struct Column : keel_column {
    constexpr Column(const char* column_key, const char* column_title, keel_unit column_unit,
                     keel_merge rule)
        : keel_column{sizeof(keel_column),
                      static_cast<uint32_t>(column_unit),
                      column_key,
                      column_title,
                      static_cast<uint32_t>(rule),
                      0,
                      nullptr,
                      nullptr,
                      0} {}

    [[nodiscard]] constexpr Column judged() const { return with(KEEL_COLUMN_JUDGED); }
    [[nodiscard]] constexpr Column hidden_if_zero() const { return with(KEEL_COLUMN_HIDE_IF_ZERO); }
    [[nodiscard]] constexpr Column hidden_if_same() const { return with(KEEL_COLUMN_HIDE_IF_SAME); }
    [[nodiscard]] constexpr Column limited() const { return with(KEEL_COLUMN_LIMITED); }
    [[nodiscard]] constexpr Column unseen() const { return with(KEEL_COLUMN_PRIVATE); }

private:
    [[nodiscard]] constexpr Column with(keel_column_flags flag) const {
        Column column = *this;
        column.flags |= flag;
        return column;
    }
};

/// These begin a column with each rule of keel_merge. A column with no title appears only in the
/// JSON.
namespace column {

constexpr Column key(const char* key, const char* title = nullptr,
                     keel_unit unit = KEEL_UNIT_TEXT) {
    return {key, title, unit, KEEL_MERGE_KEY};
}
/// A key column whose text may be shortened to fit the terminal.
constexpr Column name(const char* key, const char* title) {
    return {key, title, KEEL_UNIT_NAME, KEEL_MERGE_KEY};
}
constexpr Column sum(const char* key, const char* title, keel_unit unit) {
    return {key, title, unit, KEEL_MERGE_SUM};
}
constexpr Column count(const char* key, const char* title = nullptr) {
    return sum(key, title, KEEL_UNIT_COUNT);
}
constexpr Column time(const char* key, const char* title = nullptr) {
    return sum(key, title, KEEL_UNIT_NS);
}
constexpr Column least(const char* key, const char* title, keel_unit unit) {
    return {key, title, unit, KEEL_MERGE_MIN};
}
constexpr Column most(const char* key, const char* title, keel_unit unit) {
    return {key, title, unit, KEEL_MERGE_MAX};
}
constexpr Column list(const char* key, const char* title) {
    return {key, title, KEEL_UNIT_NAME, KEEL_MERGE_LIST};
}
constexpr Column at_most(const char* key, const char* title, keel_unit unit, const char* of) {
    Column made{key, title, unit, KEEL_MERGE_AT_MAX};
    made.of = of;
    return made;
}
constexpr Column durations(const char* key, const char* title) {
    return {key, title, KEEL_UNIT_NS, KEEL_MERGE_DURATIONS};
}
constexpr Column percentile(const char* key, const char* title, double fraction) {
    Column made{key, title, KEEL_UNIT_NS, KEEL_MERGE_PERCENTILE};
    made.percentile = fraction;
    return made;
}
constexpr Column deviation(const char* key, const char* title) {
    return {key, title, KEEL_UNIT_NS, KEEL_MERGE_DEVIATION};
}
/// Divides column `of` by column `over`. Without `over`, it gives each row's share of the sum of
/// `of`.
constexpr Column ratio(const char* key, const char* title, keel_unit unit, const char* of,
                       const char* over = nullptr) {
    Column made{key, title, unit, KEEL_MERGE_RATIO};
    made.of = of;
    made.over = over;
    return made;
}

}  // namespace column

/// The members of keel_table that an author fills in. All that they point to must be static.
struct TableInfo {
    const char* key = nullptr;
    const char* title = nullptr;
    std::span<const keel_column> columns = {};
    const char* sort_by = nullptr;
    uint32_t position = 0;
    uint32_t flags = 0;
};

constexpr keel_table table(const TableInfo& info) {
    return {sizeof(keel_table), info.flags,          info.key,
            info.title,         info.columns.data(), static_cast<uint32_t>(info.columns.size()),
            info.position,      info.sort_by};
}

/// One cell of a row, made from a plain value. `{}` means that the value is not known. A cell of
/// text does not own the text, which must stay valid while the cell is used.
struct Cell : keel_cell {
    // NOLINTBEGIN(*-explicit-*): a row is written as a list of plain values
    Cell() : keel_cell{} {}
    Cell(const keel_cell& cell) : keel_cell(cell) {}
    Cell(const char* text)
        : keel_cell{text != nullptr ? KEEL_CELL_TEXT : KEEL_CELL_NONE, {.text = text}} {}
    Cell(const std::string& text) : Cell(text.c_str()) {}
    template <std::integral Integer>
    Cell(Integer integer) : keel_cell{KEEL_CELL_INTEGER, {.u64 = static_cast<uint64_t>(integer)}} {}
    Cell(double real) : keel_cell{KEEL_CELL_REAL, {.f64 = real}} {}
    // NOLINTEND(*-explicit-*)

    [[nodiscard]] bool is_known() const { return type != KEEL_CELL_NONE; }
    /// These return the value. `text` and `integer` return "" or 0 for a cell of another type, and
    /// `real` also converts an integer.
    [[nodiscard]] std::string text() const { return type == KEEL_CELL_TEXT ? value.text : ""; }
    [[nodiscard]] uint64_t integer() const { return type == KEEL_CELL_INTEGER ? value.u64 : 0; }
    [[nodiscard]] double real() const {
        return type == KEEL_CELL_REAL ? value.f64 : static_cast<double>(integer());
    }
};
static_assert(sizeof(Cell) == sizeof(keel_cell));

}  // namespace v1
}  // namespace keel
