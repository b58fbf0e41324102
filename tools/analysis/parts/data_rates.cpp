// Bytes and rates, for any plugin's spans that say how much they moved and are no GPU's copies.
#include "parts/part.hpp"

namespace keel::parts::data_rates {
namespace {

using namespace column;

constexpr keel_column columns[] = {
    key("kind", "kind"),
    name("name", "name").limited(),
    count("count", "count"),
    sum("bytes", "bytes", KEEL_UNIT_BYTES),
    time("total_ns", "time"),
    ratio("bytes_per_s", "per second", KEEL_UNIT_BYTES, "bytes", "seconds"),
    sum("seconds", nullptr, KEEL_UNIT_NUMBER).unseen()};
constexpr keel_table tables[] = {
    table({"data_rates", "Spans that move data", columns, "total_ns", 905})};

class DataRates {
public:
    static uint32_t wants(const keel_schema& schema) {
        const bool has_no_other_table =
            schema.meaning == KEEL_MEANING_PLAIN || schema.meaning == KEEL_MEANING_SYSTEM_WAIT;
        return schema.shape == KEEL_SHAPE_SPAN && has_no_other_table && bytes_field(schema) >= 0
                   ? KEEL_WANT_EVENTS
                   : 0;
    }

    explicit DataRates(Analysis analysis) : analysis_(analysis), model_(model_of(analysis)) {}

    void on_event(const keel_event& event, const keel_moment& moment) {
        const uint32_t label = model_.label->number;
        if (label >= totals_.size()) totals_.resize(label + 1);
        Totals& totals = totals_[label];
        if (totals.field < 0) totals.field = bytes_field(*event.schema);
        // A signed field may hold a call's result of -1.
        const uint64_t bytes = number_at(event, totals.field, KEEL_NONE);
        if (is_open(*moment.whole) || bytes > INT64_MAX) return;
        ++totals.count;
        totals.bytes += bytes;
        totals.ns += moment.whole->end_ns - moment.whole->begin_ns;
    }

    void end_process() const {
        for (size_t number = 0; number < totals_.size(); ++number) {
            const Totals& it = totals_[number];
            if (it.count == 0) continue;
            const analysis::Label& label = model_.labels[number];
            analysis_.add_row("data_rates", {label.schema->kind, label.name, it.count, it.bytes,
                                             it.ns, static_cast<double>(it.ns) / 1e9});
        }
    }

private:
    struct Totals {
        int field = -1;
        uint64_t count = 0;
        uint64_t bytes = 0;
        uint64_t ns = 0;
    };

    static int bytes_field(const keel_schema& schema) {
        const int index = keel_schema_find_bytes(&schema);
        if (index < 0) return -1;
        const keel_field& field = *keel_schema_field(&schema, index);
        return (field.type == KEEL_U64 || field.type == KEEL_I64) && !is_list(field) ? index : -1;
    }

    Analysis analysis_;
    ProcessModel& model_;
    std::vector<Totals> totals_;  // by label
};

}  // namespace
}  // namespace keel::parts::data_rates

KEEL_PART_OF_REPORT(data_rates, DataRates, 0)
