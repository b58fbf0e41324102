#include <fmt/format.h>
#include <fmt/ranges.h>

#include <analysis/merged_rows.hpp>
#include <cmath>
#include <set>

namespace keel::analysis {
namespace {

bool is_known(const Cell& cell) { return !std::holds_alternative<std::monostate>(cell); }

/// A long double holds any count exactly.
std::optional<long double> number_in(const Cell& cell) {
    if (const auto* integer = std::get_if<uint64_t>(&cell)) return *integer;
    if (const auto* real = std::get_if<double>(&cell)) return *real;
    return {};
}

/// Unknown comes first, and numbers compare by value whatever their type.
bool is_less(const Cell& a, const Cell& b) {
    const auto x = number_in(a);
    const auto y = number_in(b);
    return x && y ? *x < *y : is_known(b) && (!is_known(a) || (x ? !y : !y && a < b));
}

Cell sum_of(const Cell& a, const Cell& b) {
    const long double sum = number_in(a).value_or(0) + number_in(b).value_or(0);
    const bool is_whole =
        std::holds_alternative<uint64_t>(a) && std::holds_alternative<uint64_t>(b);
    return is_whole && sum < 0x1p64L ? Cell(static_cast<uint64_t>(sum))
                                     : Cell(static_cast<double>(sum));
}

Cell list_of(const Cell& a, const Cell& b) {
    constexpr std::string_view comma = ", ";
    std::set<std::string> items;
    for (const Cell* cell : {&a, &b}) {
        const auto* text = std::get_if<std::string>(cell);
        for (size_t at = 0, end = 0; text != nullptr && at < text->size();
             at = end + comma.size()) {
            end = std::min(text->find(comma, at), text->size());
            items.insert(text->substr(at, end - at));
        }
    }
    return fmt::format("{}", fmt::join(items, comma));
}

/// A mean of times or of bytes is a whole number, as they are.
Cell ratio_of(const Cell& part, std::optional<long double> whole, Unit unit) {
    if (!number_in(part) || whole.value_or(0) == 0) return {};
    const long double ratio = *number_in(part) / *whole;
    if (unit == Unit::ns || unit == Unit::bytes) return saturated(ratio);
    return std::isnan(ratio) ? Cell() : Cell(static_cast<double>(ratio));
}

}  // namespace

Cell cell_of(const keel_cell& cell) {
    if (cell.type == KEEL_CELL_INTEGER) return cell.value.u64;
    if (cell.type == KEEL_CELL_REAL && !std::isnan(cell.value.f64)) return cell.value.f64;
    return cell.type == KEEL_CELL_TEXT && cell.value.text != nullptr ? Cell(cell.value.text)
                                                                     : Cell();
}

keel_cell view_of(const Cell& cell) {
    if (const auto* text = std::get_if<std::string>(&cell))
        return {KEEL_CELL_TEXT, {.text = text->c_str()}};
    if (const auto* integer = std::get_if<uint64_t>(&cell))
        return {KEEL_CELL_INTEGER, {.u64 = *integer}};
    if (const auto* real = std::get_if<double>(&cell)) return {KEEL_CELL_REAL, {.f64 = *real}};
    return {};
}

void MergedRows::add(std::span<const keel_cell> given, const Durations* durations) {
    if (given.size() != rules_->given.size())
        throw std::invalid_argument(fmt::format("a row of {} has {} cells, and needs {}",
                                                rules_->blank.key, given.size(),
                                                rules_->given.size()));
    Entry entry{std::vector<Cell>(rules_->blank.columns.size())};
    for (size_t i = 0; i < given.size(); ++i) entry.cells[rules_->given[i]] = cell_of(given[i]);
    if (durations != nullptr)
        entry.durations = *durations;
    else if (const auto ns =
                 rules_->durations ? number_in(entry.cells[*rules_->durations]) : std::nullopt)
        entry.durations.add(saturated(*ns));
    add(std::move(entry));
}

void MergedRows::add(Entry entry) {
    std::string key = key_of(entry.cells);
    if (rules_->limited && !by_key_.contains(key) &&
        name_counts_[key_of(entry.cells, rules_->limited)]++ >= most_names) {
        entry.cells[*rules_->limited] = other_names;
        key = key_of(entry.cells);
    }
    const auto [place, is_new] = by_key_.try_emplace(std::move(key), entries_.size());
    if (is_new)
        entries_.push_back(std::move(entry));
    else
        combine(entries_[place->second], entry);
}

void MergedRows::add(MergedRows&& other) {
    if (entries_.empty()) {
        *this = std::move(other);
        return;
    }
    for (Entry& entry : other.entries_) add(std::move(entry));
}

std::string MergedRows::key_of(const std::vector<Cell>& cells,
                               std::optional<size_t> left_out) const {
    std::string key;
    for (size_t c = 0; c < cells.size(); ++c) {
        if (rules_->blank.columns[c].merge != KEEL_MERGE_KEY || c == left_out) continue;
        const keel_cell cell = view_of(cells[c]);
        key += static_cast<char>(cell.type);
        if (cell.type == KEEL_CELL_TEXT)
            key.append(cell.value.text).push_back('\0');
        else
            key.append(reinterpret_cast<const char*>(&cell.value.u64), sizeof cell.value.u64);
    }
    return key;
}

void MergedRows::combine(Entry& into, const Entry& more) const {
    const std::vector<Column>& columns = rules_->blank.columns;
    // These go first, as they look at other cells.
    for (size_t c = 0; c < columns.size(); ++c)
        if (const size_t of = rules_->sources[c].of;
            columns[c].merge == KEEL_MERGE_AT_MAX && is_less(into.cells[of], more.cells[of]))
            into.cells[c] = more.cells[c];
    for (size_t c = 0; c < columns.size(); ++c) {
        Cell& cell = into.cells[c];
        const Cell& other = more.cells[c];
        const uint32_t rule = columns[c].merge;
        if (!is_known(other) || rule == KEEL_MERGE_KEY || rule == KEEL_MERGE_AT_MAX) continue;
        if (!is_known(cell) || (rule == KEEL_MERGE_MIN && is_less(other, cell)) ||
            (rule == KEEL_MERGE_MAX && is_less(cell, other)))
            cell = other;
        else if (rule == KEEL_MERGE_SUM || rule == KEEL_MERGE_DURATIONS)
            cell = sum_of(cell, other);
        else if (rule == KEEL_MERGE_LIST)
            cell = list_of(cell, other);
    }
    into.durations.merge(more.durations);
}

Table MergedRows::to_table() const {
    Table table = rules_->blank;
    const std::vector<Column>& columns = table.columns;
    std::vector<long double> sums(columns.size());
    for (const Entry& entry : entries_)
        for (size_t c = 0; c < columns.size(); ++c)
            sums[c] += number_in(entry.cells[c]).value_or(0);

    for (const auto& [cells, durations] : entries_) {
        std::vector<Cell>& row = table.rows.emplace_back(cells);
        for (size_t c = 0; c < columns.size(); ++c) {
            const auto& [of, over, percentile] = rules_->sources[c];
            if (columns[c].merge == KEEL_MERGE_RATIO)
                row[c] =
                    ratio_of(cells[of], over ? number_in(cells[*over]) : sums[of], columns[c].unit);
            else if (columns[c].merge == KEEL_MERGE_PERCENTILE && durations.count() != 0)
                row[c] = durations.percentile(percentile);
            else if (columns[c].merge == KEEL_MERGE_DEVIATION && durations.count() != 0)
                row[c] = durations.deviation();
        }
    }
    if (!rules_->sort_by) return table;
    // Ties go by the count, and then by the keys, so that the order of merging does not show.
    std::vector<size_t> most_first{*rules_->sort_by};
    for (size_t c = 0; c < columns.size(); ++c)
        if (columns[c].key == "count") most_first.push_back(c);
    if (columns[*rules_->sort_by].merge == KEEL_MERGE_KEY) most_first.clear();
    std::ranges::sort(table.rows, [&](const std::vector<Cell>& a, const std::vector<Cell>& b) {
        for (const size_t c : most_first)
            if (is_less(a[c], b[c]) || is_less(b[c], a[c])) return is_less(b[c], a[c]);
        for (size_t c = 0; c < columns.size(); ++c)
            if (columns[c].merge == KEEL_MERGE_KEY && a[c] != b[c]) return a[c] < b[c];
        return false;
    });
    return table;
}

}  // namespace keel::analysis
