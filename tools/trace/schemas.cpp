#include "schemas.hpp"

#include <algorithm>
#include <format/meanings.hpp>
#include <keel/cpp/values.hpp>

#include "fallback_meanings.hpp"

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

std::string_view without_index(std::string_view payload) {
    return payload.substr(std::min(payload.size(), sizeof(uint64_t)));
}

void choose_form(Schema& schema) {
    bool only_numbers = true;
    for (const keel_field& field : schema.fields) {
        only_numbers &=
            !is_text(field) && (field.flags & (KEEL_FIELD_LIST | KEEL_FIELD_AT_END)) == 0;
        if ((field.flags & KEEL_FIELD_LABEL) == 0) continue;
        schema.is_named_by_value |= is_text(field) || field.enumerators->name != nullptr;
        schema.names_work |= (field.flags & KEEL_FIELD_NAMES_WORK) != 0;
        schema.names_stay &= field.type != KEEL_TEXT;
    }
    if (only_numbers) schema.form = Schema::Form::numbers;
    if (schema.fields.size() == 1 && !schema.names_stay &&
        schema.fields[0].flags == KEEL_FIELD_LABEL)
        schema.form = Schema::Form::name;
}

/// Consumers rely on a meaning being one that they know, and on its fitting the shape.
void give_meaning(Schema& schema, std::string_view payload) {
    format::MeaningMeta& meta = schema.meaning;
    format::MetaReader reader(payload);
    meta.visit(reader);
    const auto is_usable = [&](uint64_t meaning) {
        return meaning != KEEL_MEANING_UNDECLARED && meaning < format::meaning_count &&
               format::fits_shape(meaning, schema.meta.shape);
    };
    if (!reader.ok()) meta = fallback_meaning(schema.meta);
    if (!is_usable(meta.meaning)) meta.meaning = KEEL_MEANING_PLAIN;
    if (meta.case_field.empty())
        std::ranges::copy(usual_cases(meta.meaning), std::back_inserter(meta.cases));
    else if (number_field(schema.view, meta.case_field.c_str()) < 0)
        meta = {.meaning = meta.meaning};
    for (const format::EnumeratorMeta& exception : meta.cases)
        if (is_usable(exception.value))
            schema.cases.push_back({exception.value, exception.name.c_str()});
    schema.view.meaning = static_cast<uint32_t>(meta.meaning);
    if (schema.cases.empty()) return;
    schema.cases.push_back({0, nullptr});
    schema.view.cases = schema.cases.data();
    schema.view.case_field = or_null(meta.case_field);
}

Schema::Work work_of(const keel_schema& schema) {
    switch (schema.meaning) {
        case KEEL_MEANING_KERNEL:
            return Schema::Work::kernel;
        case KEEL_MEANING_REGION:
            return Schema::Work::region;
        case KEEL_MEANING_WORK:
            return Schema::Work::share;
        case KEEL_MEANING_KERNEL_COUNTER:
            return text_field(schema, "kernel") >= 0 ? Schema::Work::counter : Schema::Work::none;
        default:
            return Schema::Work::none;
    }
}

}  // namespace

const Schema* Schemas::add(std::string_view payload, std::string_view meaning_payload) {
    // The ranks of a job repeat some hundred schemas each, so these are known without parsing.
    key_.assign(without_index(payload)).append(without_index(meaning_payload));
    if (const auto known = by_payload_.find(key_); known != by_payload_.end()) return known->second;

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
    choose_form(schema);
    give_meaning(schema, meaning_payload);
    schema.work = work_of(schema.view);
    return by_payload_[key_] = &schema;
}

}  // namespace keel::trace
