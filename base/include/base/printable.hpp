// Showing anybody's text on a terminal, which must not obey it.
#pragma once

#include <base/text.hpp>
#include <cstdio>

namespace keel::base {

/// Whether a terminal or a browser acts on the character: the control characters, and those that
/// break a line or change the direction of writing.
constexpr bool is_control(char32_t code) {
    constexpr std::pair<char32_t, char32_t> ranges[] = {
        {0x0000, 0x001f},   // ASCII's controls
        {0x007f, 0x009f},   // delete, and Latin-1's controls
        {0x061c, 0x061c},   // Arabic letter mark
        {0x200e, 0x200f},   // left-to-right and right-to-left marks
        {0x2028, 0x202e},   // line and paragraph separators, embeddings and overrides
        {0x2066, 0x206f}};  // isolates, and deprecated controls
    return std::ranges::any_of(
        ranges, [code](const auto& range) { return range.first <= code && code <= range.second; });
}

/// `text` as valid UTF-8, with the string `escape(code)` in place of each control character.
template <class Escape>
std::string with_controls_escaped(std::string_view text, Escape escape) {
    const std::string valid = valid_utf8(text);
    std::string result;
    for (size_t at = 0, length = 0; at < valid.size(); at += length) {
        const auto lead = static_cast<uint8_t>(valid[at]);
        length = lead < 0x80 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
        char32_t code = length == 1 ? lead : lead & (0x7fU >> length);
        for (size_t i = 1; i < length; ++i) code = code << 6 | (valid[at + i] & 0x3fU);
        if (is_control(code))
            result += escape(code);
        else
            result.append(valid, at, length);
    }
    return result;
}

/// `text` with control characters and broken UTF-8 made visible, so that a terminal only shows it.
inline std::string printable(std::string_view text) {
    return with_controls_escaped(text, [](unsigned code) -> std::string {
        if (code == '\n') return "\\n";
        char escape[16];
        std::snprintf(escape, sizeof escape, code <= 0xff ? "\\x%02x" : "\\u%04x", code);
        return escape;
    });
}

/// The same JSON values, for a terminal. JSON itself demands escapes only for ASCII's controls.
inline std::string printable_json(std::string_view json) {
    return with_controls_escaped(json, [](unsigned code) -> std::string {
        if (code == '\n') return "\n";  // a bare one is layout
        char escape[16];
        std::snprintf(escape, sizeof escape, "\\u%04x", code);
        return escape;
    });
}

}  // namespace keel::base
