#include "values.hpp"

#include "guest.hpp"

namespace keel::runtime {
namespace {

using Storage = format::Layout::Storage;

std::string_view text_of(keel_value value) { return value.text != nullptr ? value.text : ""; }
size_t length_of(keel_value value) { return value.list != nullptr ? value.list->count : 0; }

}  // namespace

Values::Values(const Type& type, format::Part part, const keel_value* values, bool by_field)
    : slots_(type.layout.slots(part)),
      values_(values),
      words_(slots_.size()),
      part_(part),
      by_field_(by_field) {
    if (type.layout.fixed_size()) return;
    for (size_t i = 0; i < slots_.size(); ++i) {
        if (slots_[i].storage == Storage::list) {
            words_ += length_of(at(i));
        } else if (slots_[i].storage == Storage::text) {
            const size_t bytes = text_of(at(i)).size();
            if (bytes <= format::max_inline_text_bytes) words_ += format::words_for_text(bytes);
        }
    }
}

void Values::encode(uint64_t* out) const {
    for (size_t i = 0; i < slots_.size(); ++i) {
        const keel_value value = at(i);
        if (slots_[i].storage == Storage::list) {
            const size_t length = *out++ = length_of(value);
            for (size_t item = 0; item < length; ++item) *out++ = value.list->items[item].u64;
        } else if (slots_[i].storage != Storage::text) {
            *out++ = value.u64;
        } else if (const std::string_view text = text_of(value);
                   text.size() > format::max_inline_text_bytes) {
            *out++ = format::interned_text_bit | as_guest([text] { return intern(text); });
        } else {
            *out++ = text.size();
            out[format::words_for_text(text.size()) - 1] = 0;
            std::memcpy(out, text.data(), text.size());
            out += format::words_for_text(text.size());
        }
    }
}

}  // namespace keel::runtime
