// Turns one function of api_table.hpp into its schema, and into the way to read its arguments.
#pragma once

#include <support/api_signature.hpp>

namespace keel::hsa_tracer {

/// Its sources' offsets are into an array with one word for each argument.
class ApiSchema final : public support::api::CallSchema {
public:
    /// `declaration` is one entry of api_table.hpp.
    explicit ApiSchema(std::string_view declaration);

private:
    support::api::ValueType type_named(std::string_view name);

    std::deque<std::vector<keel_enumerator>> enums_;
};

/// Takes the next "NAME(...) -> RESULT" off the front of a table's text; empty at its end.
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
