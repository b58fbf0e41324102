// Perfetto's interning: a text is written once, and by its number from then on.
#pragma once

#include <keel/ext/exporter.h>

#include <vector>

#include "message.hpp"
#include "proto.hpp"

namespace keel::perfetto {

class Dictionary {
public:
    /// The numbers of an event's kind, fields and name.
    struct SchemaWords {
        uint64_t category = 0;
        std::vector<uint64_t> fields;
        uint64_t name = 0;  ///< of the latest event, which the next mostly shares
        std::string name_text;
    };

    explicit Dictionary(uint32_t schema_count) : schemas_(schema_count) {}

    const SchemaWords& words(const keel_event& event) {
        SchemaWords& words = schemas_[event.type];
        if (words.category == 0) {
            words.category =
                intern(categories_, interned_data::event_categories, event.schema->kind);
            for (uint32_t i = 0; i < event.schema->field_count; ++i)
                words.fields.push_back(key(keel_schema_field(event.schema, i)->name));
        }
        if (words.name == 0 || std::strcmp(words.name_text.c_str(), event.name) != 0) {
            words.name_text = event.name;
            words.name = intern(names_, interned_data::event_names, words.name_text);
        }
        return words;
    }
    uint64_t key(std::string_view text) {
        return intern(keys_, interned_data::debug_annotation_names, text);
    }
    uint64_t value(std::string_view text) {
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

    uint64_t intern(support::TextMap<uint64_t>& table, uint32_t field, std::string_view text) {
        const auto found = table.find(text);
        return found != table.end() ? found->second : add(table, field, text);
    }

    uint64_t add(support::TextMap<uint64_t>& table, uint32_t field, std::string_view text) {
        const uint64_t number = table.size() + 1;
        table.emplace(text, number);
        held_bytes_ += text.size() + entry_bytes;
        Message all(news_);
        Message message(all, field);
        message.add_varint(interned_string::iid, number);
        message.add_text(interned_string::text, text);
        return number;
    }

    std::vector<SchemaWords> schemas_;
    support::TextMap<uint64_t> categories_, names_, keys_, values_;
    std::unordered_map<const keel_location*, uint64_t> locations_;
    size_t held_bytes_ = 0;
    support::Text news_;
};

}  // namespace keel::perfetto
