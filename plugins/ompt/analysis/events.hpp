// The ompt plugin's schemas, as any release may have stored them.
#pragma once

#include <keel/cpp/values.hpp>
#include <map>
#include <string_view>

namespace keel::openmp {

enum class Kind : uint8_t {
    other,
    // Spans that are followed from their begins.
    region,
    implicit_task,  ///< one thread's part of a region
    wait,
    acquire,
    dependence_wait,
    task,
    reduction,
    // Events that only matter once they have ended.
    construct,
    task_create,
    acquired,
    released,
};

/// A schema's kind and the indices of its fields; -1 for those that it lacks.
struct Layout {
    explicit Layout(const keel_schema& schema)
        : code(number_field(schema, "codeptr_ra")),
          sub_kind(number_field(schema, "kind") >= 0 ? number_field(schema, "kind")
                                                     : number_field(schema, "work_type")),
          team_size(number_field(schema, "actual_parallelism")),
          index(number_field(schema, "index")),
          internal(number_field(schema, "internal")),
          lock(number_field(schema, "wait_id")),
          task(number_field(schema, "task")) {
        static const std::map<std::string_view, Kind> kinds{
            {"ompt.parallel", Kind::region},
            {"ompt.implicit_task", Kind::implicit_task},
            {"ompt.sync_region_wait", Kind::wait},
            {"ompt.mutex_acquire", Kind::acquire},
            {"ompt.dependence_wait", Kind::dependence_wait},
            {"ompt.task", Kind::task},
            {"ompt.reduction", Kind::reduction},
            {"ompt.work", Kind::construct},
            {"ompt.masked", Kind::construct},
            {"ompt.task_create", Kind::task_create},
            {"ompt.mutex_acquired", Kind::acquired},
            {"ompt.mutex_released", Kind::released}};
        if (const auto found = kinds.find(schema.kind); found != kinds.end()) kind = found->second;
        if (kind == Kind::implicit_task && code < 0)
            kind = Kind::other;  // the initial task, of no region
        if (is_followed() && schema.shape != KEEL_SHAPE_SPAN) kind = Kind::other;
    }

    [[nodiscard]] bool is_followed() const {
        return kind >= Kind::region && kind <= Kind::reduction;
    }

    Kind kind = Kind::other;
    int code;
    int sub_kind;
    int team_size;
    int index;
    int internal;  ///< true for a region that the runtime makes for itself
    int lock;
    int task;
};

}  // namespace keel::openmp
