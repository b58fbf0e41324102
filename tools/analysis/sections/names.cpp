// Every event by kind and name, and every counter's readings: the tables that any plugin gets.
#include <algorithm>
#include <analysis/durations.hpp>
#include <analysis/section.hpp>
#include <cmath>
#include <map>
#include <keel/cpp/values.hpp>
#include <unordered_map>

#include "by_name.hpp"

namespace keel::analysis {
namespace {

struct Totals {
    uint64_t count = 0;
    uint64_t open = 0;
    uint64_t self_ns = 0;
    Durations durations;
    // Of a counter.
    uint64_t readings = 0;
    double sum = 0;
    double least = HUGE_VAL;
    double most = -HUGE_VAL;
    std::string unit;
};

class Names : public Section {
public:
    bool wants(uint32_t type, const keel_schema& schema) override {
        if (schema.shape == KEEL_SHAPE_DESCRIPTION) return false;
        types_.resize(std::max<size_t>(types_.size(), type + 1));
        Type& known = types_[type];
        known.names = &kinds_[schema.kind];
        for (uint32_t i = schema.field_count; i-- > 0;) {
            const keel_field& field = *keel_schema_field(&schema, i);
            if ((field.flags & KEEL_FIELD_LABEL) != 0 && field.type == KEEL_TEXT)
                known.names_stay = false;
            if (field.role == KEEL_ROLE_VALUE && schema.shape == KEEL_SHAPE_COUNTER)
                known.value = static_cast<int>(i);
        }
        return true;
    }

    void add(const keel_event& event) override {
        Type& type = types_[event.type];
        Totals& totals = totals_of(type, event.name);
        ++totals.count;
        if ((event.flags & KEEL_EVENT_OPEN) != 0) {
            ++totals.open;
        } else if (event.schema->shape <= KEEL_SHAPE_ASYNC) {
            totals.durations.add(event.end_ns - event.begin_ns);
            totals.self_ns += event.self_ns;
        } else if (type.value >= 0) {
            add_reading(totals, event, static_cast<uint32_t>(type.value));
        }
    }

    void finish(Results& results) override {
        Table names{.key = "names",
                    .title = "Events, by self time",
                    .columns = {{"kind", "kind"},
                                {"name", "name", Unit::name},
                                {"count", "count", Unit::count},
                                {"open", "", Unit::count},
                                {"total_ns", "total", Unit::ns},
                                {"self_ns", "self", Unit::ns},
                                {"min_ns", "", Unit::ns},
                                {"p50_ns", "median", Unit::ns},
                                {"p25_ns", "", Unit::ns},
                                {"p75_ns", "", Unit::ns},
                                {"deviation_ns", "", Unit::ns},
                                {"p90_ns", "", Unit::ns},
                                {"p99_ns", "p99", Unit::ns},
                                {"max_ns", "max", Unit::ns}},
                    .rank = 900};
        Table readings{.key = "readings",
                       .title = "Counter readings",
                       .columns = {{"kind", "kind"},
                                   {"name", "name", Unit::name},
                                   {"count", "count", Unit::count},
                                   {"min", "min", Unit::number},
                                   {"mean", "mean", Unit::number},
                                   {"max", "max", Unit::number},
                                   {"unit", "unit"}},
                       .rank = 910};
        for (const auto& [kind, by_name] : kinds_) {
            for (const auto& [name, totals] : by_name) {
                const Durations& time = totals.durations;
                const auto timed = [&](uint64_t ns) {
                    return time.count() != 0 ? Cell(ns) : Cell();
                };
                names.rows.push_back({kind, name, totals.count, totals.open, timed(time.total()),
                                      timed(totals.self_ns), timed(time.min()),
                                      timed(time.percentile(0.5)), timed(time.percentile(0.25)),
                                      timed(time.percentile(0.75)), timed(time.deviation()),
                                      timed(time.percentile(0.9)), timed(time.percentile(0.99)),
                                      timed(time.max())});
                if (totals.readings != 0)
                    readings.rows.push_back({kind, name, totals.readings, totals.least,
                                             totals.sum / static_cast<double>(totals.readings),
                                             totals.most, totals.unit});
            }
        }
        const auto weight = [](const std::vector<Cell>& row) {
            constexpr size_t count_column = 2;
            constexpr size_t self_column = 5;
            return std::tie(row[self_column], row[count_column]);
        };
        std::stable_sort(names.rows.begin(), names.rows.end(),
                         [&](const auto& a, const auto& b) { return weight(a) > weight(b); });
        results.tables.push_back(std::move(names));
        results.tables.push_back(std::move(readings));
    }

private:
    struct Type {
        ByName<Totals>* names = nullptr;
        int value = -1;
        bool names_stay = true;  ///< at one address, unlike text inside a record
        const char* last_name = nullptr;
        Totals* last_totals = nullptr;
        std::unordered_map<const char*, Totals*> by_address;
    };

    static Totals& totals_of(Type& type, const char* name) {
        if (!type.names_stay) return limited_entry(*type.names, name);
        if (name != type.last_name) {
            Totals*& known = type.by_address[name];
            if (known == nullptr) known = &limited_entry(*type.names, name);
            type.last_name = name;
            type.last_totals = known;
        }
        return *type.last_totals;
    }

    static void add_reading(Totals& totals, const keel_event& event, uint32_t index) {
        const keel_field& field = *keel_schema_field(event.schema, index);
        if (!keel_event_has(&event, index) || (field.flags & KEEL_FIELD_LIST) != 0) return;
        const double reading = keel::as_real(field, event.values[index]);
        if (std::isnan(reading)) return;
        if (totals.readings++ == 0 && field.unit != nullptr) totals.unit = field.unit;
        totals.sum += reading;
        totals.least = std::min(totals.least, reading);
        totals.most = std::max(totals.most, reading);
    }

    std::map<std::string, ByName<Totals>> kinds_;
    std::vector<Type> types_;
};

}  // namespace

std::unique_ptr<Section> make_names(const keel_trace& /*trace*/) {
    return std::make_unique<Names>();
}

}  // namespace keel::analysis
