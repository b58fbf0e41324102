// Perfetto's interning: a text is written once, and by its number from then on.
#pragma once

#include <keel/ext/exporter.h>

#include <support/export/name_map.hpp>
#include <vector>

#include "message.hpp"
#include "proto.hpp"

namespace keel::perfetto {

/// Most fields are, and they need none of render_value's questions. KEEL_NONE is negative.
inline bool is_plain_number(const keel_field& field) {
    return field.type == KEEL_U64 && (field.flags & (KEEL_FIELD_LIST | KEEL_FIELD_AT_END)) == 0 &&
           (field.role == KEEL_ROLE_PLAIN || field.role >= KEEL_ROLE_QUEUE);
}

class Dictionary {
public:
    /// The numbers of an event's kind and fields.
    struct SchemaWords {
        uint64_t category = 0;
        struct Field {
            uint64_t key;
            bool is_plain_number;
        };
        std::vector<Field> fields;
    };

    explicit Dictionary(uint32_t schema_count) : schemas_(schema_count) {}

    const SchemaWords& words(const keel_event& event) {
        SchemaWords& words = schemas_[event.type];
        if (words.category == 0) {
            words.category =
                intern(categories_, interned_data::event_categories, event.schema->kind);
            for (uint32_t i = 0; i < event.schema->field_count; ++i) {
                const keel_field& field = *keel_schema_field(event.schema, i);
                words.fields.push_back({key(field.name), is_plain_number(field)});
            }
        }
        return words;
    }
    uint64_t name(const char* text) { return intern(names_, interned_data::event_names, text); }
    uint64_t key(const char* text) {
        return intern(keys_, interned_data::debug_annotation_names, text);
    }
    uint64_t value(const char* text) {
        return intern(values_, interned_data::debug_annotation_string_values, text);
    }

    uint64_t location(const keel_location& location) {
        const auto [entry, added] = locations_.try_emplace(&location, locations_.size() + 1);
        if (added) {
            Message all(news_);
            Message message(all, interned_data::source_locations);
            message.add_varint(source_location::iid, entry->second);
            message.add_text(source_location::file_name, location.file);
            message.add_text(source_location::function_name, location.function);
            message.add_varint(source_location::line_number, location.line);
            held_bytes_ += entry_bytes;
        }
        return entry->second;
    }

    /// Adds the entries that are new since the last call to the packet that first uses them.
    void publish(Message& packet) {
        if (news_.size() == 0) return;
        packet.add_encoded(trace_packet::interned_data, news_.view());
        news_.clear();
    }

    /// Names that never repeat, such as "step 1234", would fill the memory: time to start afresh.
    [[nodiscard]] bool full() const { return held_bytes_ > (16 << 20); }

private:
    static constexpr size_t entry_bytes = 96;

    using Table = support::NameMap<uint64_t>;

    uint64_t intern(Table& table, uint32_t field, const char* text) {
        const uint64_t* known = table.find(text);
        return known != nullptr ? *known : add(table, field, text);
    }

    [[gnu::noinline]] uint64_t add(Table& table, uint32_t field, const char* text) {
        const uint64_t number = table.size() + 1;
        table[text] = number;
        held_bytes_ += std::strlen(text) + entry_bytes;
        Message all(news_);
        Message message(all, field);
        message.add_varint(interned_string::iid, number);
        message.add_text(interned_string::text, text);
        return number;
    }

    std::vector<SchemaWords> schemas_;
    Table categories_, names_, keys_, values_;
    std::unordered_map<const keel_location*, uint64_t> locations_;
    size_t held_bytes_ = 0;
    support::Text news_;
};

}  // namespace keel::perfetto
