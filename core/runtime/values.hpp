// A plugin's values, on their way into a record: see format/values.hpp.
#pragma once

#include "registry.hpp"

namespace keel::runtime {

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
    void encode(uint64_t* out) const;

private:
    Values(const Type& type, format::Part part, const keel_value* values, bool by_field);
    [[nodiscard]] keel_value at(size_t position) const {
        return values_[by_field_ ? slots_[position].field : position];
    }

    std::span<const format::Layout::Slot> slots_;
    const keel_value* values_;
    size_t words_;
    format::Part part_;
    bool by_field_;
};

}  // namespace keel::runtime
