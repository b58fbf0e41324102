// How an event's values are stored. A number or an interned string is one word. A list is its
// length and its items. Text is its length in bytes and then those bytes, with at least one NUL,
// up to a whole word; or, if long, the handle of an interned string with the top bit set.
//
// One more word after the values of a begin, an instant or an emit is the number of its stack.
#pragma once

#include <keel/event.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <format/records.hpp>
#include <vector>

namespace keel::format {

inline constexpr uint64_t interned_text_bit = uint64_t{1} << 63;
inline constexpr size_t max_inline_text_bytes = 2047;

constexpr size_t words_for_text(size_t bytes) { return bytes / sizeof(uint64_t) + 1; }

/// What reading and writing need to know of a schema, worked out once.
class Layout {
public:
    enum class Storage : uint8_t { number, string, text, list };
    struct Slot {
        uint8_t field;
        Storage storage;
    };

    Layout() = default;
    explicit Layout(std::span<const keel_field> fields) {
        for (size_t i = 0; i < fields.size(); ++i) {
            const keel_field& field = fields[i];
            const Slot slot{static_cast<uint8_t>(i), storage_of(field)};
            slots_[(field.flags & KEEL_FIELD_AT_END) != 0].push_back(slot);
            slots_[static_cast<size_t>(Part::all)].push_back(slot);
            if (slot.storage == Storage::text || slot.storage == Storage::list)
                varies_[(field.flags & KEEL_FIELD_AT_END) != 0] =
                    varies_[static_cast<size_t>(Part::all)] = true;
            if ((field.flags & KEEL_FIELD_LABEL) != 0) labels_.push_back(slot.field);
        }
    }

    [[nodiscard]] std::span<const Slot> slots(Part part) const {
        return slots_[static_cast<size_t>(part)];
    }
    /// Whether every value is one word.
    [[nodiscard]] bool fixed_size(Part part) const { return !varies_[static_cast<size_t>(part)]; }
    [[nodiscard]] std::span<const uint8_t> labels() const { return labels_; }

    /// The stack of a record with these words after its header, or 0.
    [[nodiscard]] uint32_t stack_in(Part part, std::span<const uint64_t> words) const {
        size_t at = slots(part).size();
        if (words.size() <= at) return 0;
        if (!fixed_size(part)) {
            at = 0;
            for (const Slot slot : slots(part)) {
                if (at >= words.size()) return 0;
                const uint64_t word = words[at++];
                if (slot.storage == Storage::list) at += std::min<uint64_t>(word, words.size());
                if (slot.storage == Storage::text && (word & interned_text_bit) == 0)
                    at += words_for_text(word);
            }
        }
        return at < words.size() ? static_cast<uint32_t>(words[at]) : 0;
    }

private:
    static Storage storage_of(const keel_field& field) {
        if ((field.flags & KEEL_FIELD_LIST) != 0) return Storage::list;
        if (field.type == KEEL_TEXT) return Storage::text;
        return field.type == KEEL_STRING ? Storage::string : Storage::number;
    }

    std::array<std::vector<Slot>, 4> slots_;
    std::vector<uint8_t> labels_;
    std::array<bool, 4> varies_{};
};

/// Gives every field the value that a consumer may safely read when it has none.
inline void clear_values(const Layout& layout, Part part, keel_value* values) {
    static constexpr keel_list empty{};
    for (const auto [field, storage] : layout.slots(part)) {
        if (storage == Layout::Storage::number)
            values[field].u64 = 0;
        else if (storage == Layout::Storage::list)
            values[field].list = &empty;
        else
            values[field].text = "";
    }
}

/// Reads stored values into `values`, by field index. Text and list items point into `words`, and
/// a list's header goes to `lists`, by field index. `string` maps a handle to its text. Returns
/// false if `words` is malformed.
template <class Strings>
bool decode_values(const Layout& layout, Part part, std::span<const uint64_t> words,
                   keel_value* values, keel_list* lists, const Strings& string) {
    size_t at = 0;
    for (const auto [field, storage] : layout.slots(part)) {
        if (at == words.size()) return false;
        const uint64_t word = words[at++];
        if (storage == Layout::Storage::number) {
            values[field].u64 = word;
        } else if (storage == Layout::Storage::list) {
            if (word > words.size() - at) return false;
            lists[field] = {word, reinterpret_cast<const keel_value*>(words.data() + at)};
            values[field].list = &lists[field];
            at += word;
        } else if (storage == Layout::Storage::string || (word & interned_text_bit) != 0) {
            values[field].text = string(word & ~interned_text_bit);
        } else {
            if (words_for_text(word) > words.size() - at) return false;
            values[field].text = reinterpret_cast<const char*>(words.data() + at);
            if (values[field].text[word] != '\0') return false;
            at += words_for_text(word);
        }
    }
    return true;
}

/// The first label that is text or a named enum value and not empty; else the schema's name.
inline const char* name_of(const Layout& layout, const keel_event& event) {
    for (const uint8_t index : layout.labels()) {
        const keel_field& field = event.schema->fields[index];
        if (!keel_event_has(&event, index)) continue;
        const char* name = field.type == KEEL_TEXT || field.type == KEEL_STRING
                               ? event.values[index].text
                               : keel_enum_name(&field, event.values[index].u64);
        if (name != nullptr && *name != '\0') return name;
    }
    return event.schema->name;
}

/// An event with its values in stored form, in up to two parts.
struct StoredEvent {
    keel_event event;
    Part part;
    std::span<const uint64_t> words;
    std::span<const uint64_t> end_words;  ///< if `part` is the begin of a span that has ended
};

/// Gives `event` the stored values and its name. The rest is as for decode_values.
template <class Strings>
bool unpack(const Layout& layout, const StoredEvent& stored, keel_event& event, keel_value* values,
            keel_list* lists, const Strings& string) {
    if (stored.part == Part::none) clear_values(layout, Part::begin, values);
    if (stored.part != Part::all && stored.end_words.empty())
        clear_values(layout, Part::end, values);
    if (!decode_values(layout, stored.part, stored.words, values, lists, string) ||
        (!stored.end_words.empty() &&
         !decode_values(layout, Part::end, stored.end_words, values, lists, string)))
        return false;
    event.values = values;
    event.name = name_of(layout, event);
    return true;
}

}  // namespace keel::format
