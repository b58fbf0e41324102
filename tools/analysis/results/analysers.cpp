#include <algorithm>
#include <analysis/analysers.hpp>
#include <analysis/report.hpp>
#include <cstring>
#include <stdexcept>

namespace keel::analysis {

// Each parts/NAME.cpp defines one, and the build finds it.
#define KEEL_PART(name) extern const keel_analyser name##_part;
#include "parts.inc"
#undef KEEL_PART

namespace {

void require(bool holds, const std::string& otherwise) {
    if (!holds) throw std::invalid_argument(otherwise);
}

/// One of an array of a plugin's structs, which may be longer than ours.
template <class T>
T item_of(const T* array, size_t index) {
    require(array != nullptr && array->size >= sizeof(T), "one of its structs lacks its size");
    T item;
    std::memcpy(&item, reinterpret_cast<const char*>(array) + index * array->size, sizeof item);
    return item;
}

const char* or_empty(const char* text) { return text != nullptr ? text : ""; }

bool is_derived(uint32_t merge) { return merge >= KEEL_MERGE_PERCENTILE; }

void add_column(TableRules& rules, const keel_column& column) {
    std::vector<Column>& columns = rules.blank.columns;
    const std::string key = or_empty(column.key);
    require(!key.empty() && std::ranges::count(columns, key, &Column::key) == 0,
            "each column needs a key of its own");
    require(column.unit <= KEEL_UNIT_FRACTION && column.merge <= KEEL_MERGE_RATIO,
            "the column " + key + " has an unknown unit or rule");
    if (!is_derived(column.merge)) rules.given.push_back(columns.size());
    if (column.merge == KEEL_MERGE_DURATIONS) {
        require(!rules.durations, "only one column can hold durations");
        rules.durations = columns.size();
    }
    if ((column.flags & KEEL_COLUMN_LIMITED) != 0 && column.merge == KEEL_MERGE_KEY)
        rules.limited = columns.size();
    const bool is_private = (column.flags & KEEL_COLUMN_PRIVATE) != 0;
    columns.push_back({key, is_private ? "" : or_empty(column.title),
                       static_cast<Unit>(column.unit), column.merge, column.flags});
}

TableRules rules_of(const keel_table& table, const std::string& prefix) {
    constexpr uint32_t usual_position = 100;
    TableRules rules{.blank = {.key = prefix + table.key,
                               .title = table.title != nullptr ? table.title : table.key,
                               .position = table.position != 0 ? table.position : usual_position,
                               .flags = table.flags},
                     .own_key = table.key};
    const std::vector<Column>& columns = rules.blank.columns;
    const auto index_of = [&](const char* key) {
        const auto found = std::ranges::find(columns, or_empty(key), &Column::key);
        require(found != columns.end(), std::string("it has no column \"") + or_empty(key) + "\"");
        return static_cast<size_t>(found - columns.begin());
    };
    for (uint32_t i = 0; i < table.column_count; ++i) add_column(rules, item_of(table.columns, i));
    for (uint32_t i = 0; i < table.column_count; ++i) {
        const keel_column column = item_of(table.columns, i);
        TableRules::Sources& sources = rules.sources.emplace_back();
        sources.percentile = column.percentile;
        if (column.merge == KEEL_MERGE_AT_MAX || column.merge == KEEL_MERGE_RATIO)
            sources.of = index_of(column.of);
        if (column.merge == KEEL_MERGE_RATIO && column.over != nullptr)
            sources.over = index_of(column.over);
        if (column.merge == KEEL_MERGE_PERCENTILE || column.merge == KEEL_MERGE_DEVIATION)
            require(rules.durations.has_value(),
                    "the column " + columns[i].key + " needs one of durations");
    }
    if (table.sort_by != nullptr) rules.sort_by = index_of(table.sort_by);
    return rules;
}

}  // namespace

Analysers::Analysers() {
#define KEEL_PART(name) adopt(#name, "", nullptr, &name##_part);
#include "parts.inc"  // NOLINT(readability-duplicate-include)
#undef KEEL_PART
}

void Analysers::add(const std::string& name, const std::string& prefix, const keel_host* host,
                    const keel_analyser* service) {
    try {
        adopt(name, prefix + ".", host, service);
    } catch (const std::invalid_argument& error) {
        problems.push_back("the analyser " + name + " was left out: " + error.what());
    }
}

void Analysers::adopt(const std::string& name, const std::string& prefix, const keel_host* host,
                      const keel_analyser* service) {
    Analyser analyser{name, prefix, host, item_of(service, 0)};
    if ((analyser.service.flags & KEEL_ANALYSER_NO_PREFIX) != 0) analyser.prefix.clear();
    std::vector<TableRules> own;
    for (uint32_t i = 0; i < analyser.service.table_count; ++i) {
        const keel_table table = item_of(analyser.service.tables, i);
        require(*or_empty(table.key) != '\0', "each table needs a key");
        const std::string key = analyser.prefix + table.key;
        const auto has_key = [&](const TableRules& other) { return other.blank.key == key; };
        require(std::ranges::count(report_keys, key) == 0 &&
                    std::ranges::none_of(tables, has_key) && std::ranges::none_of(own, has_key),
                "the report already has the key \"" + key + "\"");
        try {
            own.push_back(rules_of(table, analyser.prefix));
        } catch (const std::invalid_argument& error) {
            throw std::invalid_argument("in its table " + key + ", " + error.what());
        }
    }
    for (TableRules& rules : own) {
        rules.analyser = all.size();
        analyser.tables.push_back(tables.size());
        tables.push_back(std::move(rules));
    }
    all.push_back(std::move(analyser));
}

size_t Analysers::table_of(const Analyser& analyser, const char* own_key) const {
    for (const size_t index : analyser.tables)
        if (tables[index].own_key == or_empty(own_key)) return index;
    throw std::invalid_argument(std::string("it has no table \"") + or_empty(own_key) + "\"");
}

}  // namespace keel::analysis
