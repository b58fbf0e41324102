// A plugin's values, on their way into a record: see format/values.hpp.
#pragma once

#include "critical_section.hpp"
#include "registry.hpp"

namespace keel::runtime {

/// Reads what the caller has just stored. A wider load would stall on its separate stores.
template <class T>
T as_stored(const T& value) {
    return *static_cast<const volatile T*>(&value);
}

/// The values of one part of an event, as the plugin gave them.
class Values {
public:
    /// `values` holds just that part's fields.
    static Values packed(const Type& type, format::Part part, const keel_value* values) {
        return {type, part, values, false};
    }
    /// `values` holds every field.
    static Values spread(const Type& type, format::Part part, const keel_value* values) {
        return {type, part, values, true};
    }

    [[nodiscard]] format::Part part() const { return part_; }
    [[nodiscard]] size_t words() const { return words_; }

    /// Writes words() words.
    [[gnu::always_inline]] void encode(uint64_t* out) const {
        if (plain_) {
            for (size_t i = 0; i < words_; ++i) out[i] = as_stored(values_[i].u64);
            return;
        }
        for (size_t i = 0; i < slots_.size(); ++i) {
            const keel_value value = at(i);
            if (slots_[i].storage == Storage::list) {
                const size_t length = *out++ = length_of(value);
                for (size_t item = 0; item < length; ++item) *out++ = value.list->items[item].u64;
            } else if (slots_[i].storage != Storage::text) {
                *out++ = value.u64;
            } else if (const std::string_view text = text_of(value);
                       text.size() > format::max_inline_text_bytes) [[unlikely]] {
                *out++ = interned(text);
            } else {
                *out++ = text.size();
                out[format::words_for_text(text.size()) - 1] = 0;
                std::memcpy(out, text.data(), text.size());
                out += format::words_for_text(text.size());
            }
        }
    }

private:
    using Storage = format::Layout::Storage;

    [[gnu::always_inline]] Values(const Type& type, format::Part part, const keel_value* values,
                                  bool by_field)
        : slots_(type.layout.slots(part)),
          values_(values),
          words_(slots_.size()),
          part_(part),
          by_field_(by_field) {
        if (type.layout.fixed_size(part)) {
            plain_ = !by_field || words_ == type.schema.field_count;
            return;
        }
        for (size_t i = 0; i < slots_.size(); ++i) {
            if (slots_[i].storage == Storage::list) {
                words_ += length_of(at(i));
            } else if (slots_[i].storage == Storage::text) {
                const size_t bytes = text_of(at(i)).size();
                if (bytes <= format::max_inline_text_bytes) words_ += format::words_for_text(bytes);
            }
        }
    }

    [[nodiscard]] keel_value at(size_t position) const {
        return values_[by_field_ ? slots_[position].field : position];
    }
    static std::string_view text_of(keel_value value) {
        return value.text != nullptr ? value.text : "";
    }
    static size_t length_of(keel_value value) {
        return value.list != nullptr ? value.list->count : 0;
    }
    [[gnu::cold, gnu::noinline]] static uint64_t interned(std::string_view text) {
        return format::interned_text_bit | in_critical_section([text] { return intern(text); });
    }

    std::span<const format::Layout::Slot> slots_;
    const keel_value* values_;
    size_t words_;
    format::Part part_;
    bool by_field_;
    bool plain_ = false;  ///< the values are the words, as they stand
};

}  // namespace keel::runtime
