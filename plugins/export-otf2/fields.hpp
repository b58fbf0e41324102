// An event's fields, as OTF2's attributes and metrics.
#pragma once

#include <exporting/values.hpp>

#include "definitions.hpp"
#include "omissions.hpp"
#include "records.hpp"

namespace keel::otf2 {

class FieldWriter {
public:
    FieldWriter(const keel_trace& trace, Definitions& definitions, Omissions& omissions)
        : trace_(trace),
          definitions_(definitions),
          omissions_(omissions),
          attributes_(trace.schema_count) {}

    /// Adds an attribute for each field with a value, unless the event's name or a metric holds it.
    void add_attributes(const keel_event& event, Records& records) {
        std::vector<OTF2_AttributeRef>& attributes = attributes_[event.type];
        attributes.resize(event.schema->field_count, OTF2_UNDEFINED_ATTRIBUTE);
        for (uint32_t i = 0; i < event.schema->field_count; ++i) {
            const keel_field& field = *keel_schema_field(event.schema, i);
            if (value_at(event, i) == nullptr || is_shown_elsewhere(event, field)) continue;
            const OTF2_Type type =
                is_number(field) ? number_type(field) : OTF2_Type{OTF2_TYPE_STRING};
            if (attributes[i] == OTF2_UNDEFINED_ATTRIBUTE)
                attributes[i] =
                    definitions_.attributes.add({strings().add(field.name), unit_of(field), type});
            if (type != OTF2_TYPE_STRING) {
                records.add(Record::attribute, attributes[i], event.values[i].u64);
                continue;
            }
            text_.clear();
            exporting::render_value(trace_, event, i, exporting::PlainValue{text_});
            if (const auto text = add_text()) records.add(Record::attribute, attributes[i], *text);
        }
    }

    /// Adds an attribute that has the value 1.
    void add_flag(const char* name, Records& records) {
        records.add(
            Record::attribute,
            definitions_.attributes.add({strings().add(name), Strings::empty, OTF2_TYPE_UINT64}),
            1);
    }

    /// Adds a metric record for each reading of a counter.
    void add_metrics(const keel_event& event, OTF2_LocationRef location, Records& records) {
        for (uint32_t i = 0; i < event.schema->field_count; ++i) {
            const keel_field& field = *keel_schema_field(event.schema, i);
            if (field.role != KEEL_ROLE_VALUE || is_text(field)) continue;
            uint64_t item = 0;
            exporting::for_each_item(event, i, [&](keel_value value) {
                write_metric_name(event, field, item++);
                const std::optional<OTF2_StringRef> name = add_text();
                if (!name) return;
                const OTF2_MetricMemberRef member = definitions_.metric_members.add(
                    {*name, strings().add(event.schema->kind), unit_of(field), number_type(field)});
                add_attributes(event, records);
                records.add(Record::metric, metric_of(member, location), value.u64);
            });
        }
    }

private:
    static bool is_shown_elsewhere(const keel_event& event, const keel_field& field) {
        if (event.schema->shape == KEEL_SHAPE_COUNTER && field.role == KEEL_ROLE_VALUE) return true;
        return (field.flags & KEEL_FIELD_LABEL) != 0 && (event.flags & KEEL_EVENT_RENAMED) == 0;
    }
    static bool is_number(const keel_field& field) {
        return !is_text(field) && !is_list(field) && field.role != KEEL_ROLE_ENUM &&
               field.role != KEEL_ROLE_FLAGS && field.role != KEEL_ROLE_CODE &&
               field.role != KEEL_ROLE_AGENT;
    }
    static OTF2_Type number_type(const keel_field& field) {
        if (field.type == KEEL_F64) return OTF2_TYPE_DOUBLE;
        return field.type == KEEL_I64 ? OTF2_TYPE_INT64 : OTF2_TYPE_UINT64;
    }

    Strings& strings() { return definitions_.strings; }
    OTF2_StringRef unit_of(const keel_field& field) {
        return field.unit != nullptr ? strings().add(field.unit) : Strings::empty;
    }
    std::optional<OTF2_StringRef> add_text() {
        const std::optional<OTF2_StringRef> text = strings().add_if_room(text_.view());
        if (!text) ++omissions_[Omission::excess_text];
        return text;
    }

    void write_metric_name(const keel_event& event, const keel_field& field, uint64_t item) {
        const std::string_view field_name = field.name;
        text_.clear();
        text_ << event.name;
        if (field_name != "value" && (field.unit == nullptr || field_name != field.unit))
            text_ << ' ' << field_name;
        if (is_list(field)) text_ << '[' << item << ']';
    }

    OTF2_MetricRef metric_of(OTF2_MetricMemberRef member, OTF2_LocationRef location) {
        Table<Metric>& metrics = definitions_.metrics;
        const OTF2_LocationType type = definitions_.locations[location].type;
        if (type == OTF2_LOCATION_TYPE_CPU_THREAD)
            return metrics.add({member, OTF2_RECORDER_KIND_CPU});
        if (type != OTF2_LOCATION_TYPE_METRIC) return metrics.add({member, OTF2_RECORDER_KIND_GPU});
        const OTF2_MetricRef of_class = metrics.add({member, OTF2_RECORDER_KIND_ABSTRACT});
        return metrics.add({member, OTF2_RECORDER_KIND_ABSTRACT, of_class, location});
    }

    const keel_trace& trace_;
    Definitions& definitions_;
    Omissions& omissions_;
    std::vector<std::vector<OTF2_AttributeRef>> attributes_;  // by schema and field
    base::Text text_;
};

}  // namespace keel::otf2
