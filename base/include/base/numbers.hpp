// Numbers in text that must hold nothing else: no space, plus sign or unit.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

namespace keel::base {

/// None unless all of `text` is a decimal number that fits.
template <class Number = uint64_t>
std::optional<Number> parse_number(std::string_view text) {
    Number number{};
    const char* end = text.data() + text.size();
    const auto [rest, error] = std::from_chars(text.data(), end, number);
    return error == std::errc() && rest == end ? std::optional(number) : std::nullopt;
}

/// The first and last of "8-15", or of "3". None if it falls.
inline std::optional<std::pair<uint32_t, uint32_t>> parse_range(std::string_view text) {
    const size_t dash = text.find('-');
    const auto first = parse_number<uint32_t>(text.substr(0, dash));
    const auto last = dash == text.npos ? first : parse_number<uint32_t>(text.substr(dash + 1));
    if (!first || !last || *last < *first) return std::nullopt;
    return std::pair(*first, *last);
}

}  // namespace keel::base
