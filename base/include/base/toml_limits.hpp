// Limits on TOML text, checked before toml++ sees it. That library recurses once for each part of a
// dotted key, on whichever thread of the program called it, and its time is quadratic in the keys.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

namespace keel::base::toml_limits {

/// Of brackets and braces within each other, and of the parts of one key.
inline constexpr size_t max_depth = 8;

struct Excess {
    size_t line;
    std::string cause;
};

/// The index of the last quote of the string that opens at `at`, or one past the text.
inline size_t end_of_string(std::string_view text, size_t at) {
    const char quote = text[at];
    const std::string triple(3, quote);
    const std::string_view mark = text.substr(at, text.substr(at, 3) == triple ? 3 : 1);
    for (at += mark.size(); at < text.size(); at += quote == '"' && text[at] == '\\' ? 2 : 1)
        if (text.substr(at).starts_with(mark))  // a long string's text may end with quotes
            return mark.size() == 1 ? at
                                    : std::min(text.find_first_not_of(quote, at), text.size()) - 1;
    return text.size();
}

/// Each part of a dotted key or of a table's header counts as a key. It follows valid TOML exactly;
/// where it loses its way, the parser has stopped.
inline std::optional<Excess> check(std::string_view text, size_t max_keys) {
    size_t depth = 0;
    size_t parts = 1;
    size_t keys = 0;
    bool in_value = false;
    for (size_t at = 0; at < text.size(); ++at) {
        const auto excess = [&](size_t limit, const char* what) {
            return Excess{1 + static_cast<size_t>(std::ranges::count(text.substr(0, at), '\n')),
                          "more than " + std::to_string(limit) + what};
        };
        const char c = text[at];
        if (c == '#') at = std::min(text.find('\n', at), text.size()) - 1;
        if (c == '"' || c == '\'') at = end_of_string(text, at);
        if (c == '.') ++parts;
        if ((c == '[' || c == '{') && ++depth > max_depth)
            return excess(max_depth, " levels of nesting");
        if (c == ']' || c == '}') depth -= depth != 0 ? 1 : 0;
        if (c == '=' || (c == ']' && depth == 0 && !in_value)) {
            if (parts > max_depth) return excess(max_depth, " levels of nesting in a key");
            if ((keys += parts) > max_keys) return excess(max_keys, " keys");
        }
        if (c == '=' || c == ',' || c == '\n') parts = 1;
        if (c == '=' || (c == '\n' && depth == 0)) in_value = c == '=';
    }
    return std::nullopt;
}

}  // namespace keel::base::toml_limits
