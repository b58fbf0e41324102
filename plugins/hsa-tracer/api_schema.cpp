#include "api_schema.hpp"

#include <hsa/hsa_api_trace.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <keel/cpp/schema.hpp>
#include <support/patterns.hpp>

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
        if (rest.starts_with("AMD_") || rest.starts_with("EXT_")) rest.remove_prefix(4);
        if (rest.starts_with(family)) found.push_back({value, name});
        name += strlen(name) + 1;
    }
    found.push_back({});
    return found;
}

std::string_view take_word(std::string_view& text) {
    constexpr const char* separators = " \n,";
    text.remove_prefix(std::min(text.find_first_not_of(separators), text.size()));
    const std::string_view word = text.substr(0, text.find_first_of(separators));
    text.remove_prefix(word.size());
    return word;
}

}  // namespace

const char* ApiSchema::keep(std::string_view text) { return texts_.emplace_back(text).c_str(); }

keel_field ApiSchema::field_for(std::string_view type, std::string_view name, Source& source) {
    const char* label = keep(name);
    const auto narrow_to = [&](unsigned bits) {
        source.bytes = static_cast<uint8_t>(bits / 8);
        source.mask = UINT64_MAX >> (64 - bits);
    };
    narrow_to(64);
    if (type == "ptr") return address(label);
    if (type == "text") return text(label);
    if (type == "agent") {
        source.is_agent = true;
        return agent(label).optional();
    }
    if (type == "bool") {
        narrow_to(8);
        return boolean(label);
    }
    if (type[0] == 'u' || type[0] == 'i') {
        unsigned bits = 0;
        std::from_chars(type.data() + 1, type.data() + type.size(), bits);
        narrow_to(bits);
        if (type[0] == 'u') return u64(label);
        source.sign_bit = uint64_t{1} << (bits - 1);
        return i64(label);
    }
    narrow_to(32);
    return enumeration(label, enums_.emplace_back(enumerators_of(type)).data());
}

ApiSchema::ApiSchema(std::string_view signature) {
    const size_t open = signature.find('(');
    const size_t close = signature.find(')');
    std::string_view parameters = signature.substr(open + 1, close - open - 1);
    std::vector<keel_field> late;
    for (uint8_t index = 0; !parameters.empty(); ++index) {
        std::string_view type = take_word(parameters);
        const bool is_output = type == "out";
        if (is_output) type = take_word(parameters);
        const std::string_view name = take_word(parameters);
        if (type == "directives") continue;
        Source source{.argument = index};
        keel_field field = field_for(type, name, source);
        if (is_output) field.flags |= KEEL_FIELD_AT_END | KEEL_FIELD_OPTIONAL;
        (is_output ? late : fields_).push_back(field);
        (is_output ? outputs : inputs).push_back(source);
    }
    fields_.insert(fields_.end(), late.begin(), late.end());

    std::string_view tail = signature.substr(close + 1);
    if (const std::string_view type = take_word(tail); type != "void") {
        fields_.push_back(field_for(type.empty() ? "STATUS" : type, "result", result));
        fields_.back().flags |= KEEL_FIELD_AT_END;
    }
    schema =
        span("api", fields_).named(keep(name_of(signature))).means(KEEL_MEANING_CALL, api_cases);
    if (support::matches_any({"*_allocate", "*_free", "*_copy*", "*_fill", "*_wait*", "*_lock*",
                              "*_unlock", "*_prefetch*", "*_vmem_*map", "*_vmem_handle_create",
                              "*_vmem_handle_release", "hsa_executable_freeze"},
                             schema.name))
        schema.stack = KEEL_STACK_ALWAYS;
}

}  // namespace keel::hsa_tracer
