// Perfetto's interning: a text is written once, and by its number from then on.
#pragma once

#include <keel/ext/exporter.h>

#include <base/name_map.hpp>
#include <exporting/values.hpp>
#include <vector>

#include "message.hpp"
#include "proto.hpp"

namespace keel::perfetto {

/// The commonest fields need none of render_value's questions.
enum class FieldForm { number, label, other };

inline FieldForm form_of(const keel_field& field) {
    if ((field.flags & KEEL_FIELD_LIST) != 0) return FieldForm::other;
    if (keel::is_text(field))
        return (field.flags & KEEL_FIELD_LABEL) != 0 ? FieldForm::label : FieldForm::other;
    const bool is_plain = field.role == KEEL_ROLE_PLAIN || field.role >= KEEL_ROLE_QUEUE;
    return field.type == KEEL_U64 && (field.flags & KEEL_FIELD_AT_END) == 0 && is_plain
               ? FieldForm::number
               : FieldForm::other;
}

class Dictionary {
public:
    /// The numbers of an event's kind and fields.
    struct SchemaWords {
        uint64_t category = 0;
        struct Field {
            uint64_t key;
            FieldForm form;
        };
        std::vector<Field> fields;
    };

    explicit Dictionary(uint32_t schema_count) : schemas_(schema_count) {}

    const SchemaWords& words(const keel_event& event) {
        SchemaWords& words = schemas_[event.type];
        if (words.category == 0) [[unlikely]]
            describe(*event.schema, words);
        return words;
    }

    /// A text's numbers as an event's name and as a field's value, or 0 until it is used as that.
    /// Most names are a field's value too, and so one lookup serves for both.
    struct Entry {
        uint64_t name = 0;
        uint64_t value = 0;
        /// Many events have no field but their name. For those of this schema, their category,
        /// name and field are kept here, encoded.
        const keel_schema* schema = nullptr;
        size_t encoded_bytes = 0;
        std::array<char, 32> encoded{};
    };
    Entry& entry(const char* text) { return texts_[text]; }
    uint64_t name(Entry& entry, const char* text) {
        return number(entry.name, interned_data::event_names, text);
    }
    uint64_t value(Entry& entry, const char* text) {
        return number(entry.value, interned_data::debug_annotation_string_values, text);
    }
    uint64_t value(const char* text) { return value(entry(text), text); }
    uint64_t key(const char* text) {
        return number(keys_[text], interned_data::debug_annotation_names, text);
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

    /// An InternedData message with the entries that are new since the last call, for the packet
    /// that first uses them. It lasts until the next entry is added.
    std::string_view take_news() {
        const std::string_view news = news_.view();
        if (!news.empty()) news_.clear();
        return news;
    }

    /// Names that never repeat, such as "step 1234", would fill the memory: time to start afresh.
    [[nodiscard]] bool full() const {
        constexpr size_t max_held_bytes = 16 << 20;
        return held_bytes_ > max_held_bytes;
    }

private:
    static constexpr size_t entry_bytes = 128;

    [[gnu::noinline]] void describe(const keel_schema& schema, SchemaWords& words) {
        words.category =
            number(categories_[schema.kind], interned_data::event_categories, schema.kind);
        for (uint32_t i = 0; i < schema.field_count; ++i) {
            const keel_field& field = *keel_schema_field(&schema, i);
            words.fields.push_back({key(field.name), form_of(field)});
        }
    }

    uint64_t number(uint64_t& known, uint32_t field, const char* text) {
        if (known == 0) [[unlikely]]
            known = add(field, text);
        return known;
    }

    [[gnu::noinline]] uint64_t add(uint32_t field, const char* text) {
        const uint64_t number = ++counts_[field];
        held_bytes_ += std::strlen(text) + entry_bytes;
        Message all(news_);
        Message message(all, field);
        message.add_varint(interned_string::iid, number);
        message.add_text(interned_string::text, text);
        return number;
    }

    std::vector<SchemaWords> schemas_;
    base::TextMap<uint64_t> categories_, keys_;
    base::NameMap<Entry> texts_;
    /// How many texts have a number, for each field of InternedData.
    std::array<uint64_t, interned_data::debug_annotation_string_values + 1> counts_{};
    std::unordered_map<const keel_location*, uint64_t> locations_;
    size_t held_bytes_ = 0;
    base::Text news_;
};

}  // namespace keel::perfetto
