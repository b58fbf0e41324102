// Building output in memory, and making any bytes valid UTF-8.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>

namespace keel::base {

/// A growing buffer. Unlike std::string's, its appends are inlined, which sets an exporter's speed.
class Text {
public:
    [[gnu::always_inline]] Text& operator<<(std::string_view part) {
        if (!part.empty()) std::memcpy(room(part.size()), part.data(), part.size());
        size_ += part.size();
        return *this;
    }
    [[gnu::always_inline]] Text& operator<<(char letter) {
        *room(1) = letter;
        ++size_;
        return *this;
    }
    /// A real gets the fewest digits that read back as the same number.
    template <class Number>
        requires std::is_arithmetic_v<Number>
    Text& operator<<(Number number) {
        return convert(number);
    }
    Text& hex(uint64_t number) { return (*this << "0x").convert(number, 16); }

    /// Space for `bytes` more, to be filled and then claimed with `grown_to`.
    [[gnu::always_inline]] char* room(size_t bytes) {
        if (bytes_.size() - size_ < bytes) [[unlikely]]
            grow(bytes);
        return bytes_.data() + size_;
    }
    void grown_to(const char* end) { size_ = static_cast<size_t>(end - bytes_.data()); }

    /// With a NUL after it, until the next change.
    const char* c_str() {
        *room(1) = '\0';
        return data();
    }
    void clear() { size_ = 0; }
    [[nodiscard]] char* data() { return bytes_.data(); }
    [[nodiscard]] size_t size() const { return size_; }
    [[nodiscard]] std::string_view view() const { return {bytes_.data(), size_}; }
    [[nodiscard]] std::string str() const { return std::string(view()); }

private:
    template <class... Arguments>
    Text& convert(Arguments... arguments) {
        constexpr size_t longest = 32;
        char* at = room(longest);
        grown_to(std::to_chars(at, at + longest, arguments...).ptr);
        return *this;
    }
    [[gnu::noinline]] void grow(size_t bytes) { bytes_.resize(2 * (size_ + bytes)); }

    std::string bytes_;
    size_t size_ = 0;
};

/// Appends the character that starts `text`, whose first byte is not ASCII, and returns the bytes
/// it took. Each longest broken sequence becomes one U+FFFD, as Unicode recommends.
inline size_t append_multibyte(Text& out, std::string_view text) {
    const auto lead = static_cast<uint8_t>(text[0]);
    const size_t length = lead < 0xc2 || lead > 0xf4 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    // The second byte's range rules out overlong forms, surrogates and all above U+10FFFF.
    uint8_t low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    uint8_t high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    size_t taken = 1;
    for (; taken < std::min(length, text.size()); ++taken, low = 0x80, high = 0xbf) {
        const auto next = static_cast<uint8_t>(text[taken]);
        if (next < low || next > high) break;
    }
    out << (taken == length ? text.substr(0, taken) : "\xef\xbf\xbd");
    return taken;
}

/// Appends `text` as valid UTF-8. The ASCII letters that are `special` go to `escape` instead.
template <class Special, class Escape>
void append_escaped(Text& out, std::string_view text, Special special, Escape escape) {
    const auto plain = [&](char c) { return static_cast<uint8_t>(c) < 0x80 && !special(c); };
    while (true) {
        char* to = out.room(text.size());
        size_t run = 0;
        for (; run < text.size() && plain(text[run]); ++run) to[run] = text[run];
        out.grown_to(to + run);
        text.remove_prefix(run);
        if (text.empty()) return;
        if (static_cast<uint8_t>(text[0]) >= 0x80) {
            text.remove_prefix(append_multibyte(out, text));
        } else {
            escape(text[0]);
            text.remove_prefix(1);
        }
    }
}

inline void append_utf8(Text& out, std::string_view text) {
    append_escaped(out, text, [](char) { return false; }, [](char) {});
}

inline std::string valid_utf8(std::string_view text) {
    Text out;
    append_utf8(out, text);
    return out.str();
}

struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
};
/// A map that finds a string_view without copying it.
template <class Value>
using TextMap = std::unordered_map<std::string, Value, TextHash, std::equal_to<>>;

inline std::string_view base_name(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

}  // namespace keel::base
