// Every event by kind and name, and every counter's readings: the tables that any plugin gets.
#include <cmath>

#include "parts/part.hpp"

namespace keel::parts::names {
namespace {

using namespace column;

constexpr keel_column name_columns[] = {
    key("kind", "kind"), name("name", "name").limited(), count("count", "count"), count("open"),
    durations("total_ns", "total"), time("self_ns", "self"), percentile("min_ns", nullptr, 0),
    percentile("p50_ns", "median", 0.5), percentile("p25_ns", nullptr, 0.25),
    percentile("p75_ns", nullptr, 0.75), deviation("deviation_ns", nullptr),
    percentile("p90_ns", nullptr, 0.9), percentile("p99_ns", "p99", 0.99),
    percentile("max_ns", "max", 1),
    // Of each process's busiest thread or GPU, for keel diff.
    time("busiest_ns").unseen(), most("meaning", nullptr, KEEL_UNIT_COUNT).unseen()};
constexpr keel_column reading_columns[] = {key("kind", "kind"),
                                           name("name", "name").limited(),
                                           count("count", "count"),
                                           least("min", "min", KEEL_UNIT_NUMBER),
                                           ratio("mean", "mean", KEEL_UNIT_NUMBER, "sum", "count"),
                                           most("max", "max", KEEL_UNIT_NUMBER),
                                           most("unit", "unit", KEEL_UNIT_TEXT),
                                           sum("sum", nullptr, KEEL_UNIT_NUMBER).unseen()};
constexpr keel_table tables[] = {
    table({"names", "Events, by self time", name_columns, "self_ns", 900, KEEL_TABLE_EVENT_TOTALS}),
    table({"readings", "Counter readings", reading_columns, "kind", 910})};

class Names {
public:
    static uint32_t wants(const keel_schema& schema) {
        return schema.shape == KEEL_SHAPE_COUNTER && value_field(schema) >= 0 ? KEEL_WANT_EVENTS
                                                                              : 0;
    }

    explicit Names(Analysis analysis) : analysis_(analysis), model_(model_of(analysis)) {}

    void on_event(const keel_event& event, const keel_moment& /*moment*/) {
        const uint32_t label = model_.label->number;
        if (label >= readings_.size()) readings_.resize(label + 1);
        Readings& readings = readings_[label];
        if (readings.field < 0) readings.field = value_field(*event.schema);
        const keel_value* value = value_at(event, readings.field);
        const double reading =
            value != nullptr ? as_real(*keel_schema_field(event.schema, readings.field), *value)
                             : NAN;
        if (std::isnan(reading)) return;
        ++readings.count;
        readings.sum += reading;
        readings.least = std::min(readings.least, reading);
        readings.most = std::max(readings.most, reading);
    }

    void end_process() {
        for (size_t number = 1; number < model_.labels.size(); ++number) {
            analysis::Label& label = model_.labels[number];
            if (label.count != 0 && label.schema->shape != KEEL_SHAPE_DESCRIPTION)
                add_totals(label);
            if (number < readings_.size() && readings_[number].count != 0)
                add_readings(label, readings_[number]);
        }
    }

private:
    struct Readings {
        int field = -1;
        uint64_t count = 0;
        double sum = 0;
        double least = HUGE_VAL;
        double most = -HUGE_VAL;
    };

    static int value_field(const keel_schema& schema) {
        for (uint32_t i = 0; i < schema.field_count; ++i)
            if (const keel_field& field = *keel_schema_field(&schema, i);
                field.role == KEEL_ROLE_VALUE)
                return is_list(field) ? -1 : static_cast<int>(i);
        return -1;
    }

    void add_totals(analysis::Label& label) const {
        const auto timed = [&](uint64_t ns) {
            return label.durations.count() != 0 ? Cell(ns) : Cell();
        };
        analysis::Session::of(analysis_.get())
            .add_row_of("names",
                        {label.schema->kind, label.name, label.count, label.open,
                         timed(label.durations.total()), timed(label.self_ns),
                         timed(label.busiest_ns()), label.meaning},
                        label.durations);
    }

    void add_readings(const analysis::Label& label, const Readings& readings) const {
        const char* unit = keel_schema_field(label.schema, readings.field)->unit;
        analysis_.add_row("readings",
                          {label.schema->kind, label.name, readings.count, readings.least,
                           readings.most, unit != nullptr ? unit : "", readings.sum});
    }

    Analysis analysis_;
    ProcessModel& model_;
    std::vector<Readings> readings_;  // by label
};

}  // namespace
}  // namespace keel::parts::names

KEEL_PART_OF_REPORT(names, Names, KEEL_ANALYSER_EVERY_PROCESS)
