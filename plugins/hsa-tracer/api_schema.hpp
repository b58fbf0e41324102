// Turns one function of api_table.hpp into its schema, and into the way to read its arguments.
#pragma once

#include <keel/schema.h>

#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace keel::hsa_tracer {

/// Where a field's value comes from. A narrow argument leaves the rest of its word undefined.
struct Source {
    uint64_t mask = UINT64_MAX;  ///< of the bits that are defined
    uint64_t sign_bit = 0;       ///< 0 if it is unsigned
    uint8_t argument = 0;
    uint8_t bytes = 0;
    bool is_agent = false;
};

/// It must not move once Keel has seen `schema`.
class ApiSchema {
public:
    explicit ApiSchema(std::string_view signature);
    ApiSchema(const ApiSchema&) = delete;
    ApiSchema& operator=(const ApiSchema&) = delete;

    keel_schema schema{};
    /// The schema's fields are the inputs, the outputs and then the result, if it has any bytes.
    std::vector<Source> inputs;
    std::vector<Source> outputs;
    Source result;

private:
    const char* keep(std::string_view text);
    keel_field field_for(std::string_view type, std::string_view name, Source& source);

    std::vector<keel_field> fields_;
    std::deque<std::string> texts_;
    std::deque<std::vector<keel_enumerator>> enums_;
};

/// Takes the next "NAME(...) RESULT" off the front of a table's text; empty at its end.
constexpr std::string_view take_signature(std::string_view& table) {
    const size_t end = table.find(';');
    if (end == std::string_view::npos) return {};
    const size_t begin = table.find_first_not_of(" \n");
    const std::string_view signature = table.substr(begin, end - begin);
    table.remove_prefix(end + 1);
    return signature;
}

constexpr std::string_view name_of(std::string_view signature) {
    return signature.substr(0, signature.find('('));
}

}  // namespace keel::hsa_tracer
