#include "api_schema.hpp"

#include <hsa/hsa_api_trace.h>

#include "events.hpp"
#include "hsa_enumerators.hpp"

namespace keel::hsa_tracer {
namespace {

// Two arrays rather than one of pairs, which the loader would have to relocate in every process.
#define KEEL_NAME(name) #name "\0"
#define KEEL_VALUE(name) static_cast<uint32_t>(name),
constexpr char enumerator_names[] = KEEL_HSA_ENUMERATORS(KEEL_NAME);
constexpr uint32_t enumerator_values[] = {KEEL_HSA_ENUMERATORS(KEEL_VALUE)};

std::vector<keel_enumerator> enumerators_of(std::string_view family) {
    std::vector<keel_enumerator> found;
    const char* name = enumerator_names;
    for (const uint32_t value : enumerator_values) {
        std::string_view rest = name + strlen("HSA_");
        for (const std::string_view vendor : {"AMD_", "EXT_"}) {
            if (!rest.starts_with(vendor)) continue;
            rest.remove_prefix(vendor.size());
            break;
        }
        if (rest.starts_with(family)) found.push_back({value, name});
        name += strlen(name) + 1;
    }
    found.push_back({});
    return found;
}

}  // namespace

support::api::ValueType ApiSchema::type_named(std::string_view name) {
    if (const auto common = support::api::common_type(name)) return *common;
    if (name == "agent")
        return {agent("").optional(), sizeof(hsa_agent_t),
                support::api::Conversion::handle_to_number};
    return {enumeration("", enums_.emplace_back(enumerators_of(name)).data()), sizeof(uint32_t)};
}

ApiSchema::ApiSchema(std::string_view declaration) {
    const std::string_view name = name_of(declaration);
    const support::api::Signature signature(declaration.substr(name.size()));
    size_t offset = 0;
    for (const support::api::Parameter& parameter : signature.parameters) {
        if (parameter.type != "directives")
            add_parameter(parameter, type_named(parameter.type), offset);
        offset += sizeof(support::api::Word);
    }
    if (signature.returns_value())
        add_result(type_named(signature.returns_error_code() ? "STATUS" : signature.result));
    make_schema(name, api_cases);
    if (support::matches_any({"*_allocate", "*_free", "*_copy*", "*_fill", "*_wait*", "*_lock*",
                              "*_unlock", "*_prefetch*", "*_vmem_*map", "*_vmem_handle_create",
                              "*_vmem_handle_release", "hsa_executable_freeze"},
                             schema.name))
        schema.stack = KEEL_STACK_ALWAYS;
}

}  // namespace keel::hsa_tracer
