// Writing JSON that is valid whatever the bytes and numbers.
#pragma once

#include <cmath>
#include <exporting/values.hpp>
#include <vector>

namespace keel::exporting {

inline void append_json_string(base::Text& out, std::string_view text) {
    out << '"';
    // JSON allows a bare DEL, but Perfetto refuses the whole file for one.
    base::append_escaped(
        out, text, [](char c) { return c < ' ' || c == '\x7f' || c == '"' || c == '\\'; },
        [&out](char c) {
            if (c == '"' || c == '\\')
                out << '\\' << c;
            else if (c == '\n')
                out << "\\n";
            else
                out << "\\u00" << (c >> 4) << "0123456789abcdef"[c & 15];
        });
    out << '"';
}

inline std::string json_string(std::string_view text) {
    base::Text out;
    append_json_string(out, text);
    return out.str();
}

/// A sink for render_value.
struct JsonValue {
    base::Text& out;

    void null() { out << "null"; }
    void boolean(bool value) { out << (value ? "true" : "false"); }
    void integer(auto value) { out << value; }
    /// JSON has no word for NaN or infinity.
    void real(double value) { std::isfinite(value) ? integer(value) : null(); }
    void address(uint64_t value) { (out << '"').hex(value) << '"'; }
    void text(const char* value) { append_json_string(out, value); }
    void symbol(const char* value) { text(value); }
    void code(uint64_t value, const keel_location& location) {
        out << "{\"address\":";
        address(value);
        out << ",\"function\":";
        text_or_null(location.function);
        out << ",\"file\":";
        text_or_null(location.file);
        out << ",\"line\":";
        integer_or_null(location.line);
        out << ",\"module\":";
        text_or_null(location.module);
        out << '}';
    }
    void begin_list() { out << '['; }
    void item() {
        if (out.view().back() != '[') out << ',';
    }
    void end_list() { out << ']'; }

    void text_or_null(const char* value) { *value != '\0' ? text(value) : null(); }
    void integer_or_null(uint64_t value) { value != 0 ? integer(value) : null(); }
};

/// Writes an event's fields as the members of a JSON object.
class JsonArguments {
public:
    /// `key_of(schema, field name)` may give a field another key than its name.
    explicit JsonArguments(const keel_trace& trace,
                           std::string (*key_of)(const keel_schema&, const char*) = nullptr)
        : trace_(trace), keys_(trace.schema_count) {
        for (uint32_t type = 0; type < trace.schema_count; ++type) {
            const keel_schema& schema = *trace.schema(&trace, type);
            for (uint32_t i = 0; i < schema.field_count; ++i) {
                const char* name = keel_schema_field(&schema, i)->name;
                keys_[type].push_back(json_string(key_of ? key_of(schema, name) : name) + ':');
            }
        }
    }

    /// Without the braces, so that a format can add members of its own.
    [[gnu::flatten]] void append(base::Text& out, const keel_event& event) const {
        const std::vector<std::string>& keys = keys_[event.type];
        for (uint32_t i = 0; i < keys.size(); ++i) {
            if (i != 0) out << ',';
            render_value(trace_, event, i, JsonValue{out << keys[i]});
        }
    }

private:
    const keel_trace& trace_;
    std::vector<std::vector<std::string>> keys_;
};

}  // namespace keel::exporting
