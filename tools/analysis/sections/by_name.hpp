// Totals by the name of an event, in the order of their names.
#pragma once

#include <map>
#include <base/name_map.hpp>

namespace keel::analysis {

template <class Value>
using ByName = base::NameMap<Value, std::map<std::string, Value, std::less<>>>;

inline constexpr const char* other_names = "(all other names)";

/// Names that carry a step number would take memory without end, so the rest share one row.
template <class Value>
Value& limited_entry(ByName<Value>& totals, const char* name) {
    constexpr size_t most_names = 5000;
    Value* known = totals.find(name);
    return known != nullptr ? *known : totals[totals.size() < most_names ? name : other_names];
}

}  // namespace keel::analysis
