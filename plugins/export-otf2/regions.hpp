// The region of each span and instant, with its role, its paradigm and its source line.
#pragma once

#include <exporting/activity.hpp>

#include "definitions.hpp"
#include "mpi_functions.hpp"
#include "omissions.hpp"

namespace keel::otf2 {

/// A schema does not name its programming model, so the prefix of its kind has to.
inline OTF2_Paradigm paradigm_of(const keel_schema& schema) {
    constexpr std::pair<std::string_view, OTF2_Paradigm> by_prefix[] = {
        {"mpi", OTF2_PARADIGM_MPI},   {"ompt", OTF2_PARADIGM_OPENMP},
        {"hip", OTF2_PARADIGM_HIP},   {"hsa", OTF2_PARADIGM_HIP},
        {"cuda", OTF2_PARADIGM_CUDA}, {"kokkos", OTF2_PARADIGM_KOKKOS}};
    for (const auto& [prefix, paradigm] : by_prefix)
        if (exporting::prefix_of(schema) == prefix) return paradigm;
    switch (schema.meaning) {
        case KEEL_MEANING_RANGE:
        case KEEL_MEANING_MARK:
            return OTF2_PARADIGM_USER;
        case KEEL_MEANING_PAUSE:
        case KEEL_MEANING_PAUSE_ENDED_BY_PROGRAM:
            return OTF2_PARADIGM_MEASUREMENT_SYSTEM;
        default:
            return OTF2_PARADIGM_NONE;
    }
}

inline OTF2_RegionRole role_of(uint64_t meaning) {
    switch (meaning) {
        case KEEL_MEANING_KERNEL:
        case KEEL_MEANING_COMMUNICATION_SET_UP:
            return OTF2_REGION_ROLE_FUNCTION;
        case KEEL_MEANING_COPY:
        case KEEL_MEANING_FILL:
            return OTF2_REGION_ROLE_DATA_TRANSFER;
        case KEEL_MEANING_COMMUNICATION:
            return OTF2_REGION_ROLE_COLL_OTHER;
        case KEEL_MEANING_CALL:
        case KEEL_MEANING_CODE_LOAD:
        case KEEL_MEANING_GPU_WAIT:
        case KEEL_MEANING_SYSTEM_WAIT:
            return OTF2_REGION_ROLE_WRAPPER;
        case KEEL_MEANING_THREAD_WAIT:
            return OTF2_REGION_ROLE_BARRIER;
        case KEEL_MEANING_TASK_WAIT:
            return OTF2_REGION_ROLE_TASK_WAIT;
        case KEEL_MEANING_LOCK_WAIT:
            return OTF2_REGION_ROLE_CRITICAL;
        case KEEL_MEANING_REGION:
            return OTF2_REGION_ROLE_PARALLEL;
        case KEEL_MEANING_LIFETIME:
        case KEEL_MEANING_PAUSE:
        case KEEL_MEANING_PAUSE_ENDED_BY_PROGRAM:
            return OTF2_REGION_ROLE_ARTIFICIAL;
        default:
            return OTF2_REGION_ROLE_CODE;
    }
}

/// OTF2 has roles that are finer than Keel's meanings. The first entry that matches holds.
struct FinerRole {
    const char* kind;     ///< a shell pattern
    const char* variant;  ///< a pattern for the event's name, or the value of its case field
    OTF2_RegionRole role;
};
inline constexpr FinerRole finer_roles[] = {
    {"ompt.thread", "*", OTF2_REGION_ROLE_ARTIFICIAL},
    {"ompt.implicit_task", "implicit*", OTF2_REGION_ROLE_PARALLEL},
    {"ompt.work", "*loop*", OTF2_REGION_ROLE_LOOP},
    {"ompt.work", "sections", OTF2_REGION_ROLE_SECTIONS},
    {"ompt.work", "single*", OTF2_REGION_ROLE_SINGLE},
    {"ompt.work", "*", OTF2_REGION_ROLE_WORKSHARE},
    {"ompt.masked", "*", OTF2_REGION_ROLE_MASTER},
    {"ompt.sync_region*", "barrier_impl*", OTF2_REGION_ROLE_IMPLICIT_BARRIER},
    {"ompt.sync_region", "barrier*", OTF2_REGION_ROLE_BARRIER},
    {"ompt.sync_region", "task*", OTF2_REGION_ROLE_TASK_WAIT},
    {"ompt.task", "*", OTF2_REGION_ROLE_TASK},
    {"ompt.task_create", "*", OTF2_REGION_ROLE_TASK_CREATE},
    {"ompt.flush", "*", OTF2_REGION_ROLE_FLUSH},
    {"mpi.polling", "*", OTF2_REGION_ROLE_POINT2POINT},
    {"*.allocate", "*", OTF2_REGION_ROLE_ALLOCATE},
    {"*.free", "*", OTF2_REGION_ROLE_DEALLOCATE},
};

class Regions {
public:
    struct Entry {
        OTF2_RegionRef region;
        OTF2_Paradigm paradigm;
        uint64_t meaning;  ///< after the schema's cases
        MpiFunction function;
    };

    Regions(const keel_trace& trace, Definitions& definitions, Omissions& omissions)
        : trace_(trace), definitions_(definitions), omissions_(omissions) {
        for (uint32_t type = 0; type < trace.schema_count; ++type) {
            const keel_schema& schema = *trace.schema(&trace, type);
            Fields& fields = fields_.emplace_back();
            if (schema.case_field != nullptr)
                fields.variant = number_field(schema, schema.case_field);
            for (uint32_t i = 0; i < schema.field_count && fields.code < 0; ++i) {
                const keel_field& field = *keel_schema_field(&schema, i);
                if (field.role == KEEL_ROLE_CODE && !is_list(field) && !is_text(field))
                    fields.code = static_cast<int>(i);
            }
        }
    }

    const Entry& of(const keel_event& event) {
        const uint64_t address = number_at(event, fields_[event.type].code);
        const keel_location* source =
            address != 0 ? trace_.locate(&trace_, &event, address) : nullptr;
        const Entry* entry = find(event, source, event.name);
        if (entry != nullptr) return *entry;
        if (definitions_.strings.add_if_room(event.name)) return add(event, source, event.name);
        ++omissions_[Omission::excess_text];
        entry = find(event, source, event.schema->kind);
        return entry != nullptr ? *entry : add(event, source, event.schema->kind);
    }

private:
    struct Fields {
        int code = -1;
        int variant = -1;  // the schema's case field
    };

    /// Leaves the key in `key_`, for `add`.
    const Entry* find(const keel_event& event, const keel_location* source, const char* name) {
        const uint64_t numbers[] = {event.type, reinterpret_cast<uintptr_t>(source),
                                    number_at(event, fields_[event.type].variant)};
        key_.clear();
        key_ << std::string_view(reinterpret_cast<const char*>(numbers), sizeof numbers) << name;
        const auto known = entries_.find(key_.view());
        return known != entries_.end() ? &known->second : nullptr;
    }

    /// The text that the schema's cases are tried on.
    const char* variant_of(const keel_event& event, const char* name) const {
        const int index = fields_[event.type].variant;
        if (index < 0) return name;
        if (keel_schema_field(event.schema, static_cast<uint32_t>(index))->type == KEEL_BOOL)
            return number_at(event, index) != 0 ? "true" : "false";
        return enum_at(event, index);
    }

    const Entry& add(const keel_event& event, const keel_location* source, const char* name) {
        const keel_schema& schema = *event.schema;
        const char* variant = variant_of(event, name);
        Entry entry{.paradigm = paradigm_of(schema), .meaning = schema.meaning};
        for (const keel_enumerator* each = schema.cases; each != nullptr && each->name != nullptr;
             ++each) {
            if (fnmatch(each->name, variant, 0) != 0) continue;
            entry.meaning = each->value;
            break;
        }

        Strings& strings = definitions_.strings;
        Region region{strings.add(name), strings.add(schema.kind), role_of(entry.meaning),
                      entry.paradigm};
        const auto* finer = std::ranges::find_if(finer_roles, [&](const FinerRole& each) {
            return fnmatch(each.kind, schema.kind, 0) == 0 &&
                   fnmatch(each.variant, variant, 0) == 0;
        });
        if (finer != std::end(finer_roles)) region.role = finer->role;
        if (mpi::Layout(schema).is_call()) {
            entry.function = MpiFunction::named(name);
            region.role = entry.function.role;
        }
        if (source != nullptr && *source->file != '\0') {
            region.file = strings.add(source->file);
            region.line = source->line;
        }
        entry.region = definitions_.regions.add(region);
        return entries_.emplace(key_.str(), entry).first->second;
    }

    const keel_trace& trace_;
    Definitions& definitions_;
    Omissions& omissions_;
    std::vector<Fields> fields_;
    base::TextMap<Entry> entries_;
    base::Text key_;
};

}  // namespace keel::otf2
