// Turns a line of a tracer's table of functions into a schema, and into the way to read each call.
// hip-tracer and hsa-tracer share this. A signature is written as
//
//     TYPE name, out TYPE name, ... -> RESULT
//
// "out TYPE" is a pointer to one value that a successful call stores. With no RESULT, the function
// returns its API's error code; "void" is nothing. Every table has these types, and may add its
// own:
//
//     u8 u16 u32 u64 i32 i64 f32 bool    numbers, by their kind and their bits
//     ptr                                a pointer or a handle
//     text                               a C string
#pragma once

#include <keel/record.h>

#include <climits>
#include <cstring>
#include <deque>
#include <keel/cpp/plugin.hpp>
#include <keel/cpp/schema.hpp>
#include <optional>
#include <string_view>
#include <support/patterns.hpp>

namespace keel::support::api {

/// A register, or a word of the stack. A narrow argument leaves the rest of its word undefined.
using Word = uint64_t;

struct Parameter {
    std::string_view type;
    std::string_view name;
    bool is_output = false;
};

/// Its views point into the text that it was parsed from.
struct Signature {
    /// Parentheses around the parameters, and line breaks, are allowed.
    explicit Signature(std::string_view text) {
        const auto take_word = [&text] {
            constexpr std::string_view separators = " \n,()";
            text.remove_prefix(std::min(text.find_first_not_of(separators), text.size()));
            const std::string_view word = text.substr(0, text.find_first_of(separators));
            text.remove_prefix(word.size());
            return word;
        };
        for (std::string_view word; !(word = take_word()).empty() && word != "->";) {
            const bool is_output = word == "out";
            const std::string_view type = is_output ? take_word() : word;
            parameters.push_back({type, take_word(), is_output});
        }
        result = take_word();
    }

    [[nodiscard]] bool returns_error_code() const { return result.empty(); }
    [[nodiscard]] bool returns_value() const { return result != "void"; }

    std::vector<Parameter> parameters;
    std::string_view result;
};

/// What a value needs besides being cut to its width.
enum class Conversion : uint8_t {
    none,
    float_to_double,
    handle_to_number,  ///< the tracer looks up the number of this agent or stream
};

struct ValueType {
    Field field;  ///< without a name
    uint8_t bytes;
    Conversion conversion = Conversion::none;
};

/// Empty unless `name` is one of the types that every table has.
inline std::optional<ValueType> common_type(std::string_view name) {
    if (name == "u8") return ValueType{u64(""), sizeof(uint8_t)};
    if (name == "u16") return ValueType{u64(""), sizeof(uint16_t)};
    if (name == "u32") return ValueType{u64(""), sizeof(uint32_t)};
    if (name == "u64") return ValueType{u64(""), sizeof(uint64_t)};
    if (name == "i32") return ValueType{i64(""), sizeof(int32_t)};
    if (name == "i64") return ValueType{i64(""), sizeof(int64_t)};
    if (name == "f32") return ValueType{f64(""), sizeof(float), Conversion::float_to_double};
    if (name == "bool") return ValueType{boolean(""), sizeof(bool)};
    if (name == "ptr") return ValueType{address(""), sizeof(void*)};
    if (name == "text") return ValueType{text(""), sizeof(char*)};
    return std::nullopt;
}

template <class T>
[[gnu::always_inline]] inline T load(const void* base, size_t offset = 0) {
    T value;
    std::memcpy(&value, static_cast<const char*>(base) + offset, sizeof value);
    return value;
}

/// Where one field's value is in a call, and how to read it.
struct Source {
    Source(const ValueType& type, size_t offset_bytes)
        : mask(UINT64_MAX >> CHAR_BIT * (sizeof(Word) - type.bytes)),
          sign_bit(keel_field(type.field).type == KEEL_I64 ? mask / 2 + 1 : 0),
          offset(static_cast<uint16_t>(offset_bytes)),
          bytes(type.bytes),
          conversion(type.conversion) {}

    /// Drops the word's undefined bits, and extends its sign.
    [[nodiscard, gnu::always_inline]] uint64_t integer_in(Word word) const {
        return sign_extended(word & mask);
    }
    /// For a word that has no undefined bits.
    [[nodiscard, gnu::always_inline]] uint64_t sign_extended(Word word) const {
        return (word ^ sign_bit) - sign_bit;
    }

    /// Reads an output, and no byte past it. A memcpy of `bytes` would be a call, and would then
    /// stall the load of the whole word.
    [[nodiscard, gnu::always_inline]] Word word_stored_at(const void* output) const {
        if (bytes == sizeof(uint64_t)) return load<uint64_t>(output);
        if (bytes == sizeof(uint32_t)) return load<uint32_t>(output);
        return bytes == sizeof(uint16_t) ? load<uint16_t>(output) : load<uint8_t>(output);
    }

    uint64_t mask;      ///< of the bits that are defined
    uint64_t sign_bit;  ///< 0 if the value is unsigned
    /// In bytes, from where the tracer keeps the call's arguments. For an output, of its pointer.
    uint16_t offset;
    uint8_t bytes;
    Conversion conversion;
};

/// The schema of one function. Its fields are the inputs, the outputs and then the result. It must
/// not move once Keel has seen `schema`.
class CallSchema {
public:
    CallSchema(const CallSchema&) = delete;
    CallSchema& operator=(const CallSchema&) = delete;

    keel_schema schema{};
    std::vector<Source> inputs;
    std::vector<Source> outputs;
    std::optional<Source> result;

protected:
    CallSchema() = default;
    ~CallSchema() = default;

    void add_input(std::string_view name, const ValueType& type, size_t offset) {
        const auto position = fields_.begin() + static_cast<ptrdiff_t>(inputs.size());
        fields_.insert(position, field_for(name, type, 0));
        inputs.emplace_back(type, offset);
    }
    void add_parameter(const Parameter& parameter, const ValueType& type, size_t offset) {
        if (!parameter.is_output) return add_input(parameter.name, type, offset);
        fields_.push_back(field_for(parameter.name, type, KEEL_FIELD_AT_END | KEEL_FIELD_OPTIONAL));
        outputs.emplace_back(type, offset);
    }
    /// After all parameters.
    void add_result(const ValueType& type) {
        fields_.push_back(field_for("result", type, KEEL_FIELD_AT_END));
        result.emplace(type, 0);
    }
    /// Last of all. `cases` are those of keel_schema.
    void make_schema(std::string_view function, const keel_enumerator* cases = nullptr) {
        schema = span("api", fields_).named(keep(function)).means(KEEL_MEANING_CALL, cases);
    }

private:
    const char* keep(std::string_view name) { return names_.emplace_back(name).c_str(); }
    keel_field field_for(std::string_view name, const ValueType& type, uint32_t flags) {
        keel_field field = type.field;
        field.name = keep(name);
        field.flags |= flags;
        return field;
    }

    std::vector<keel_field> fields_;
    std::deque<std::string> names_;
};

/// The functions that a tracer's options "api" and "exclude" choose.
class FunctionFilter {
public:
    /// The pattern "default" matches every function but those of `not_by_default`.
    FunctionFilter(std::vector<std::string> include, std::vector<std::string> exclude,
                   std::vector<std::string> not_by_default)
        : include_(std::move(include)),
          exclude_(std::move(exclude)),
          not_by_default_(std::move(not_by_default)) {}

    [[nodiscard]] bool wants(const std::string& function) const {
        const auto fits = [&](const std::string& pattern) { return matches(pattern, function); };
        return std::ranges::any_of(include_, fits) && std::ranges::none_of(exclude_, fits);
    }

    /// Tells the user of each pattern that matches nothing. `any_function(test)` must return
    /// whether `test(name)` holds for some function of the API.
    template <class AnyFunction>
    void note_unmatched_patterns(Host host, const char* api_name, AnyFunction any_function) const {
        for (const auto* patterns : {&include_, &exclude_})
            for (const std::string& pattern : *patterns)
                if (!any_function([&](const std::string& name) { return matches(pattern, name); }))
                    host.note("the pattern \"" + pattern + "\" matches no " + api_name +
                              " function");
    }

private:
    [[nodiscard]] bool matches(const std::string& pattern, const std::string& function) const {
        if (pattern == "default") return !matches_any(not_by_default_, function.c_str());
        return fnmatch(pattern.c_str(), function.c_str(), 0) == 0;
    }

    std::vector<std::string> include_;
    std::vector<std::string> exclude_;
    std::vector<std::string> not_by_default_;
};

}  // namespace keel::support::api
