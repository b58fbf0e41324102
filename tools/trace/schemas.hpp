// Schemas and strings, stored once however many processes of a trace have them.
#pragma once

#include <format/meta.hpp>
#include <format/values.hpp>
#include <memory>
#include <base/text.hpp>
#include <unordered_set>

namespace keel::trace {

struct Schema {
    uint32_t index = 0;
    keel_schema view{};  ///< points into the members below
    format::Layout layout;
    int code_label = -1;  ///< the field whose source location is added to the name
    std::vector<uint32_t> code_fields;
    format::SchemaMeta meta;
    std::vector<keel_field> fields;
    std::vector<std::vector<keel_enumerator>> enumerators;
};

class Schemas {
public:
    /// Takes a schema frame's payload. Null if it is not well-formed.
    const Schema* add(std::string_view payload);
    [[nodiscard]] const Schema& operator[](uint32_t index) const { return *schemas_[index]; }
    [[nodiscard]] uint32_t size() const { return static_cast<uint32_t>(schemas_.size()); }

    const char* intern(std::string text) { return strings_.insert(std::move(text)).first->c_str(); }

private:
    std::vector<std::unique_ptr<Schema>> schemas_;  // to index a deque is too slow for each event
    base::TextMap<const Schema*> by_payload_;    // less its index
    std::unordered_set<std::string> strings_;
};

}  // namespace keel::trace
