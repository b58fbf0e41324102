// Gives stored events their values and names. Each pass over a trace has one of its own, so that
// passes over different processes can run side by side.
#pragma once

#include "decoder.hpp"
#include "locations.hpp"
#include "process.hpp"

namespace keel::trace {

class Unpacker {
public:
    /// With `resolves_everything`, it looks up every code address and not only those in names.
    Unpacker(const Schemas& schemas, Locations& locations, bool resolves_everything)
        : schemas_(schemas), locations_(locations), resolves_everything_(resolves_everything) {}

    /// False if the event is malformed. Its values are valid until the next call.
    [[gnu::always_inline]] bool unpack(StoredEvent& stored, Process& process) {
        const Schema& type = schemas_[stored.event.type];
        stored.event.schema = &type.view;
        return unpack_as(type, stored, process);
    }

    /// The same for an event that comes straight from the decoder, and so has its schema. A span
    /// that was unpacked at its begin has also kept its name.
    [[gnu::always_inline, gnu::flatten]] bool unpack_decoded(StoredEvent& stored,
                                                             Process& process) {
        const Schema& type = Schema::of(*stored.event.schema);
        if (stored.event.name == nullptr || type.form != Schema::Form::numbers)
            return unpack_as(type, stored, process);
        stored.event.values = reinterpret_cast<const keel_value*>(stored.words.data());
        return true;
    }

private:
    [[gnu::always_inline]] bool unpack_as(const Schema& type, StoredEvent& stored,
                                          Process& process) {
        const bool has_values =
            (type.form == Schema::Form::numbers && view_numbers(stored, type)) ||
            (type.form == Schema::Form::name && view_name(stored)) || decode(stored, type, process);
        if (has_values && (type.code_label >= 0 || resolves_everything_) &&
            !type.code_fields.empty())
            resolve_code(stored.event, type, process);
        if (process.work_names.exist() && has_values && type.work != Schema::Work::none)
            [[unlikely]]
            process.work_names.apply(type, stored.event, values_.data());
        return has_values;
    }

    static bool has_begin_values(const StoredEvent& stored) {
        return stored.part == format::Part::begin || stored.part == format::Part::all;
    }

    /// The stored words are the values as they stand.
    static bool view_numbers(StoredEvent& stored, const Schema& type) {
        if (stored.words.size() < type.view.field_count || !has_begin_values(stored)) return false;
        keel_event& event = stored.event;
        event.values = reinterpret_cast<const keel_value*>(stored.words.data());
        event.name = type.is_named_by_value ? format::name_of(type.layout, event) : type.view.name;
        return true;
    }

    bool view_name(StoredEvent& stored) {
        const std::span<const uint64_t> words = stored.words;
        if (words.size() < 2 || !has_begin_values(stored) ||
            format::words_for_text(words[0]) >= words.size())
            return false;
        const char* text = reinterpret_cast<const char*>(&words[1]);
        if (text[0] == '\0' || text[words[0]] != '\0') return false;
        stored.event.name = values_[0].text = text;
        stored.event.values = values_.data();
        return true;
    }

    [[gnu::noinline, gnu::flatten]] bool decode(StoredEvent& stored, const Schema& type,
                                                Process& process) {
        const bool sound =
            format::unpack(type.layout, stored, stored.event, values_.data(), lists_.data(),
                           [&](uint64_t handle) { return process.string(handle); });
        process.has_malformed_events |= !sound;
        return sound;
    }

    void resolve_code(keel_event& event, const Schema& type, Process& process) {
        const auto locate = [&](uint32_t field) -> Locations::Recent& {
            return locations_.locate(process.files, process.recent_locations,
                                     event.values[field].u64, event.begin_ns - process.shift_ns);
        };
        if (resolves_everything_)
            for (const uint32_t field : type.code_fields)
                if (keel_event_has(&event, field)) locate(field);
        if (type.code_label < 0 || !keel_event_has(&event, type.code_label)) return;
        Locations::Recent& found = locate(type.code_label);
        auto& [latest, earlier] = found.labelled;
        if (latest.name != event.name) std::swap(latest, earlier);
        if (latest.name != event.name || !type.names_stay)
            latest = {type.names_stay ? event.name : nullptr,
                      locations_.label(event.name, *found.location)};
        event.name = latest.label;
    }

    const Schemas& schemas_;
    Locations& locations_;
    bool resolves_everything_;
    std::array<keel_value, KEEL_MAX_FIELDS> values_{};
    std::array<keel_list, KEEL_MAX_FIELDS> lists_{};
};

}  // namespace keel::trace
