// Where an event ran, if not on its thread.
#pragma once

#include <exporting/values.hpp>
#include <vector>

namespace keel::exporting {

/// The track of one event. A part that its schema lacks, or that has no value, is KEEL_NONE or "".
struct Place {
    uint64_t agent = KEEL_NONE;
    uint64_t queue = KEEL_NONE;
    uint64_t stream = KEEL_NONE;
    std::string_view name;

    [[nodiscard]] bool on_thread() const {
        return (agent & queue & stream) == KEEL_NONE && name.empty();
    }
};

/// The indices of the fields that place a schema's events; -1 for none.
struct TrackFields {
    int agent = -1;
    int queue = -1;
    int stream = -1;
    std::vector<uint32_t> names;
    bool named = false;
    bool on_thread = false;  ///< all of the schema's events are, whatever their values

    explicit TrackFields(const keel_schema& schema) {
        for (uint32_t i = 0; i < schema.field_count; ++i) {
            const keel_field& field = *keel_schema_field(&schema, i);
            if ((field.flags & (KEEL_FIELD_TRACK | KEEL_FIELD_LIST)) != KEEL_FIELD_TRACK) continue;
            int* part = field.role == KEEL_ROLE_AGENT    ? &agent
                        : field.role == KEEL_ROLE_QUEUE  ? &queue
                        : field.role == KEEL_ROLE_STREAM ? &stream
                                                         : nullptr;
            if (part != nullptr && *part < 0)
                *part = static_cast<int>(i);
            else
                names.push_back(i);
        }
        named = schema.track != nullptr || !names.empty();
        on_thread = !named && agent < 0 && queue < 0 && stream < 0;
    }
};

class Places {
public:
    explicit Places(const keel_trace& trace) : trace_(trace) {
        for (uint32_t type = 0; type < trace.schema_count; ++type)
            fields_.emplace_back(*trace.schema(&trace, type));
    }

    [[nodiscard]] const TrackFields& fields(uint32_t type) const { return fields_[type]; }

    /// The name lasts until the next call. It joins the schema's track and the naming fields.
    Place of(const keel_event& event) {
        const TrackFields& fields = fields_[event.type];
        Place place{number(event, fields.agent),
                    number(event, fields.queue),
                    number(event, fields.stream),
                    {}};
        if (!fields.named) return place;
        name_.clear();
        if (event.schema->track != nullptr) name_ << event.schema->track;
        for (const uint32_t index : fields.names) {
            if (value_at(event, index) == nullptr) continue;
            if (name_.size() != 0) name_ << ' ';
            const keel_field& field = *keel_schema_field(event.schema, index);
            if (!is_text(field) && field.role == KEEL_ROLE_PLAIN) name_ << field.name << ' ';
            render_value(trace_, event, index, PlainValue{name_});
        }
        place.name = name_.view();
        return place;
    }

private:
    static uint64_t number(const keel_event& event, int index) {
        const keel_value* value =
            index >= 0 ? value_at(event, static_cast<uint32_t>(index)) : nullptr;
        return value != nullptr ? value->u64 : KEEL_NONE;
    }

    const keel_trace& trace_;
    std::vector<TrackFields> fields_;
    base::Text name_;
};

}  // namespace keel::exporting
