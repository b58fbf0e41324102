#include "schemas.hpp"

#include <algorithm>

namespace keel::trace {
namespace {

const char* or_null(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

/// Consumers pick a member of keel_value by type and role, so these must agree.
bool well_formed(const format::FieldMeta& field) {
    const bool is_list = (field.flags & KEEL_FIELD_LIST) != 0;
    const bool is_text = field.value_type == KEEL_STRING || field.value_type == KEEL_TEXT;
    return field.value_type <= KEEL_TEXT &&
           !(is_text && (is_list || field.role != KEEL_ROLE_PLAIN)) &&
           !(is_list && (field.flags & (KEEL_FIELD_LABEL | KEEL_FIELD_TRACK)) != 0);
}

}  // namespace

const Schema* Schemas::add(std::string_view payload) {
    // The ranks of a job repeat some hundred schemas each, so these are known without parsing.
    const std::string_view key = payload.substr(std::min(payload.size(), sizeof(uint64_t)));
    if (const auto known = by_payload_.find(key); known != by_payload_.end()) return known->second;

    format::SchemaMeta meta;
    format::MetaReader reader(payload);
    meta.visit(reader);
    if (!reader.ok() || meta.shape > KEEL_SHAPE_DESCRIPTION ||
        meta.fields.size() > KEEL_MAX_FIELDS ||
        !std::all_of(meta.fields.begin(), meta.fields.end(), well_formed))
        return nullptr;

    Schema& schema = *schemas_.emplace_back(std::make_unique<Schema>());
    schema.index = size() - 1;
    schema.meta = std::move(meta);
    for (const format::FieldMeta& field : schema.meta.fields) {
        auto& names = schema.enumerators.emplace_back();
        for (const format::EnumeratorMeta& name : field.enumerators)
            names.push_back({name.value, name.name.c_str()});
        names.push_back({0, nullptr});
        if (field.role == KEEL_ROLE_CODE && (field.flags & KEEL_FIELD_LABEL) != 0)
            schema.code_label = static_cast<int>(schema.fields.size());
        if (field.role == KEEL_ROLE_CODE && (field.flags & KEEL_FIELD_LIST) == 0)
            schema.code_fields.push_back(static_cast<uint32_t>(schema.fields.size()));
        schema.fields.push_back({sizeof(keel_field), static_cast<uint32_t>(field.value_type),
                                 field.name.c_str(), static_cast<uint32_t>(field.role),
                                 static_cast<uint32_t>(field.flags), or_null(field.unit),
                                 names.data()});
    }
    schema.layout = format::Layout(schema.fields);
    schema.view = {.size = sizeof(keel_schema),
                   .shape = static_cast<uint32_t>(schema.meta.shape),
                   .kind = schema.meta.kind.c_str(),
                   .name = schema.meta.name.c_str(),
                   .fields = schema.fields.data(),
                   .field_count = static_cast<uint32_t>(schema.fields.size()),
                   .track = or_null(schema.meta.track)};
    return by_payload_[std::string(key)] = &schema;
}

}  // namespace keel::trace
