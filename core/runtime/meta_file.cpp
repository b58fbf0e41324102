#include "meta_file.hpp"

#include <keel/plugin.h>

#include <format/checksum.hpp>
#include <utility>

#include "registry.hpp"

namespace keel::runtime {
namespace {

std::string or_empty(const char* text) { return text != nullptr ? text : ""; }

std::vector<format::EnumeratorMeta> meta_of(const keel_enumerator* names) {
    std::vector<format::EnumeratorMeta> meta;
    for (; names != nullptr && names->name != nullptr; ++names)
        meta.push_back({names->value, names->name});
    return meta;
}

format::MeaningMeta meaning_of(const Type& type) {
    const keel_schema& schema = type.schema;
    return {type.index, schema.meaning, or_empty(schema.case_field), meta_of(schema.cases)};
}

format::SchemaMeta meta_of(const Type& type) {
    format::SchemaMeta meta{type.index, type.schema.shape, type.kind, type.name,
                            or_empty(type.schema.track)};
    for (const keel_field& field : type.fields)
        meta.fields.push_back({field.name, field.type, field.role, field.flags,
                               or_empty(field.unit), meta_of(field.enumerators)});
    return meta;
}

}  // namespace

void MetaFile::add_registry() {
    const std::lock_guard lock(mutex_);
    for (; next_schema_ < type_count(); ++next_schema_) {
        const Type& type = type_at(next_schema_);
        if (type.schema.meaning != KEEL_MEANING_UNDECLARED)
            queue(format::FrameType::meaning, format::payload_of(meaning_of(type)));
        queue(format::FrameType::schema, format::payload_of(meta_of(type)));
    }
    for (; next_string_ < string_count(); ++next_string_)
        queue(format::FrameType::string,
              format::payload_of(format::StringMeta{next_string_, string_at(next_string_)}));
    write_queue();
}

void MetaFile::add_note(const std::string& text) {
    const std::lock_guard lock(mutex_);
    if (!notes_.insert(text).second) return;
    queue(format::FrameType::note, format::payload_of(format::NoteMeta{text}));
    write_queue();
}

void MetaFile::add_loss(const std::string& cause, uint64_t events) {
    const std::lock_guard lock(mutex_);
    format::LossMeta& total = losses_[cause];
    total.cause = cause;
    if (events != KEEL_LOST_UNKNOWN)
        total.events += events;
    else if (std::exchange(total.uncounted, 1) != 0)
        return;
    queue(format::FrameType::loss, format::payload_of(total));
    write_queue();
}

int MetaFile::sync() {
    const std::lock_guard lock(mutex_);
    return write_queue();
}

void MetaFile::reopen() {
    const std::lock_guard lock(mutex_);
    file_.reopen();
}

void MetaFile::queue(format::FrameType type, const std::string& payload) {
    queue_ += format::framed({.type = type}, payload);
}

int MetaFile::write_queue() {
    if (queue_.empty()) return 0;
    iovec part{queue_.data(), queue_.size()};
    const int error = file_.append({&part, 1});
    if (error == 0) queue_ = std::string();
    return error;
}

}  // namespace keel::runtime
