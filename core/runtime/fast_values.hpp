// Stand-ins for Values that each suit some schemas, and take the fast path fewer instructions.
#pragma once

#include <utility>

#include "values.hpp"

namespace keel::runtime {

/// Values of one word each, whose number is known here.
template <size_t Words>
struct FixedValues {
    static FixedValues packed(const Type& /*type*/, format::Part /*part*/,
                              const keel_value* values) {
        return {values};
    }
    static constexpr size_t words() { return Words; }
    void encode(uint64_t* out) const {
        [&]<size_t... I>(std::index_sequence<I...>) {
            ((out[I] = as_stored(values[I].u64)), ...);
        }(std::make_index_sequence<Words>{});
    }
    const keel_value* values;
};
inline constexpr size_t most_fixed_words = 12;
template <class Payload>
inline constexpr bool has_fixed_words = false;
template <size_t Words>
inline constexpr bool has_fixed_words<FixedValues<Words>> = true;

/// Values of one word each, and lists of them. Unlike text, they never need a call.
class WordsAndLists {
public:
    static WordsAndLists packed(const Type& type, format::Part part, const keel_value* values) {
        return {type.layout.slots(part), values};
    }
    [[nodiscard]] size_t words() const { return words_; }
    void encode(uint64_t* out) const {
        const keel_value* value = values_;
        for (const format::Layout::Slot& slot : slots_) {
            const keel_value given = *value++;
            if (!is_list(slot, given)) {
                *out++ = given.u64;  // also the length of a null list
                continue;
            }
            const std::span items(given.list->items, given.list->count);
            *out++ = items.size();
            for (const keel_value& item : items) *out++ = as_stored(item.u64);
        }
    }

private:
    WordsAndLists(std::span<const format::Layout::Slot> slots, const keel_value* values)
        : slots_(slots), values_(values), words_(slots.size()) {
        for (const format::Layout::Slot& slot : slots) {
            if (is_list(slot, *values)) words_ += values->list->count;
            ++values;
        }
    }
    static bool is_list(const format::Layout::Slot& slot, keel_value value) {
        return slot.storage == format::Layout::Storage::list && value.list != nullptr;
    }

    std::span<const format::Layout::Slot> slots_;
    const keel_value* values_;
    size_t words_;
};

/// An event's values, and then the number of its stack.
template <class Payload>
struct WithStack {
    [[nodiscard]] size_t words() const { return values.words() + 1; }
    void encode(uint64_t* out) const {
        values.encode(out);
        out[values.words()] = stack;
    }
    Payload values;
    uint32_t stack;
};

}  // namespace keel::runtime
