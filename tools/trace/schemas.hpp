// Schemas and strings, stored once however many processes of a trace have them.
#pragma once

#include <base/text.hpp>
#include <format/meta.hpp>
#include <format/values.hpp>
#include <memory>
#include <unordered_set>

namespace keel::trace {

struct Schema {
    /// The commonest kinds of fields, which can be read without decoding.
    enum class Form : uint8_t {
        any,
        numbers,  ///< only numbers, all known at the begin
        name,     ///< one text, which names the event
    };

    /// How its events take the name of a span with KEEL_FIELD_NAMES_WORK.
    enum class Work : uint8_t {
        none,
        kernel,
        region,
        share,    ///< if its parent is a region
        counter,  ///< in its field "kernel"
    };

    static const Schema& of(const keel_schema& view) {
        return reinterpret_cast<const Schema&>(view);
    }

    keel_schema view{};  ///< first, for `of`; it points into the members below
    uint32_t index = 0;
    Form form = Form::any;
    bool is_named_by_value = false;  ///< some label is a text or an enum
    bool names_stay = true;          ///< at one address, unlike text inside a record
    bool names_work = false;
    Work work = Work::none;
    format::Layout layout;
    int code_label = -1;  ///< the field whose source location is added to the name
    std::vector<uint32_t> code_fields;
    format::SchemaMeta meta;
    std::vector<keel_field> fields;
    std::vector<std::vector<keel_enumerator>> enumerators;
    format::MeaningMeta meaning;
    std::vector<keel_enumerator> cases;
};

static_assert(std::is_standard_layout_v<Schema>);

class Schemas {
public:
    /// Takes the payloads of a schema's frame and of its meaning's, which is empty if there is
    /// none. Null if the schema is not well-formed.
    const Schema* add(std::string_view payload, std::string_view meaning_payload);
    [[nodiscard]] const Schema& operator[](uint32_t index) const { return *schemas_[index]; }
    [[nodiscard]] uint32_t size() const { return static_cast<uint32_t>(schemas_.size()); }

    const char* intern(std::string text) { return strings_.insert(std::move(text)).first->c_str(); }

private:
    std::vector<std::unique_ptr<Schema>> schemas_;  // to index a deque is too slow for each event
    base::TextMap<const Schema*> by_payload_;       // both payloads, less their indices
    std::string key_;
    std::unordered_set<std::string> strings_;
};

}  // namespace keel::trace
