// JSON as a stream of values, each with the path of keys that leads to it.
#pragma once

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <array>
#include <charconv>
#include <cstdint>
#include <importing/input.hpp>

namespace keel::importing {

/// The FNV-1a hash of a path, so that a reader can switch on it. An array adds nothing to a path:
/// the 7 in {"a": [{"b": 7}]} is at path(".a.b").
using Path = uint64_t;
constexpr Path path(std::string_view keys, Path outer = 0xcbf29ce484222325) {
    for (const char letter : keys) outer = (outer ^ static_cast<uint8_t>(letter)) * 0x100000001b3;
    return outer;
}

/// `otherwise` unless the text starts with a whole number that fits.
template <class Number>
Number number_in(std::string_view text, Number otherwise, int base = 10) {
    std::from_chars(text.data(), text.data() + text.size(), otherwise, base);
    return otherwise;
}

/// A Reader has these functions, in which `depth` counts the objects and arrays around:
///   Path open(Path, size_t depth)   an object begins; returns the path that its keys extend
///   void close(Path)                it ends; this is the path that `open` returned
///   void key(std::string_view, size_t depth)
///   void value(Path, std::string_view)   a string, or the text of a number
// NOLINTBEGIN(readability-identifier-naming): RapidJSON calls these
template <class Reader>
class JsonHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, JsonHandler<Reader>> {
public:
    explicit JsonHandler(Reader& reader) : reader_(reader) {}

    bool Key(const char* text, rapidjson::SizeType length, bool /*copy*/) {
        path_ = path({text, length}, path(".", levels_[depth_ - 1].inside));
        reader_.key({text, length}, depth_);
        return true;
    }
    bool StartObject() { return enter(reader_.open(path_, depth_)); }
    bool StartArray() { return enter(path_); }
    bool EndObject(rapidjson::SizeType count) {
        reader_.close(levels_[depth_ - 1].inside);
        return EndArray(count);
    }
    bool EndArray(rapidjson::SizeType /*count*/) {
        path_ = levels_[--depth_].own;
        return true;
    }
    bool String(const char* text, rapidjson::SizeType length, bool /*copy*/) {
        reader_.value(path_, {text, length});
        return true;
    }
    bool RawNumber(const char* text, rapidjson::SizeType length, bool copy) {
        return String(text, length, copy);
    }

private:
    struct Level {
        Path own;
        Path inside;
    };

    /// The limit also keeps RapidJSON's recursion off the end of the stack.
    bool enter(Path inside) {
        if (depth_ == levels_.size()) return false;
        levels_[depth_++] = {path_, inside};
        return true;
    }

    Reader& reader_;
    std::array<Level, 128> levels_{};
    size_t depth_ = 0;
    Path path_ = path("");
};
// NOLINTEND(readability-identifier-naming)

/// Reads one value. Returns "", or why it stopped early, as a phrase such as "is cut short".
template <class Reader>
std::string read_json(Input& input, Reader& reader) {
    constexpr unsigned flags =
        rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseNanAndInfFlag |
        rapidjson::kParseTrailingCommasFlag | rapidjson::kParseStopWhenDoneFlag;
    JsonHandler<Reader> handler(reader);
    const rapidjson::ParseResult result = rapidjson::Reader().Parse<flags>(input, handler);
    if (!result.IsError()) return "";
    if (input.is_at_end()) return "is cut short";
    std::string cause = result.Code() == rapidjson::kParseErrorTermination
                            ? "It nests over 128 deep"
                            : rapidjson::GetParseError_En(result.Code());
    if (cause.ends_with('.')) cause.pop_back();
    return "is not valid JSON at byte " + std::to_string(result.Offset()) + " (" + cause + ")";
}

}  // namespace keel::importing
