// The report's OpenMP tables.
#pragma once

#include <array>
#include <keel/cpp/analysis.hpp>

namespace keel::openmp {

/// Each table starts with a place in the source.
template <class... More>
constexpr auto place_and(const char* heading, More... more) {
    return std::to_array<keel_column>({column::name("location", heading), column::key("function"),
                                       column::key("file"),
                                       column::key("line", nullptr, KEEL_UNIT_COUNT), more...});
}

inline constexpr auto region_columns =
    place_and("region", column::count("count", "runs"),
              column::most("threads", "threads", KEEL_UNIT_COUNT), column::time("total_ns", "time"),
              column::time("work_ns", "work"), column::time("barrier_wait_ns", "barrier wait"),
              column::time("task_wait_ns"), column::time("lock_wait_ns"),
              column::time("outside_wait_ns"), column::time("other_wait_ns", "other wait"),
              column::ratio("imbalance", nullptr, KEEL_UNIT_FRACTION, "imbalance_ns", "busiest_ns"),
              column::time("imbalance_ns", "lost to imbalance"), column::time("overhead_ns"),
              column::time("busiest_ns").unseen(),
              // Of the stretches between barriers in which tasks ran that were not too small.
              column::time("tasking_ns").unseen(), column::time("tasking_work_ns").unseen());

inline constexpr auto imbalance_columns =
    place_and("construct", column::key("kind", "kind"), column::name("region", "in region"),
              column::count("count", "runs"), column::time("imbalance_ns", "lost"),
              column::ratio("imbalance", "of the busiest's work", KEEL_UNIT_FRACTION,
                            "imbalance_ns", "busiest_ns"),
              column::time("busiest_ns").unseen());

inline constexpr auto serial_columns =
    place_and("after", column::count("count", "stretches"), column::time("total_ns", "time"),
              column::most("max_ns", "longest", KEEL_UNIT_NS));

inline constexpr auto barrier_columns = place_and(
    "location", column::key("kind", "kind"), column::count("count", "count"),
    column::time("wait_ns", "wait"), column::most("max_wait_ns", "longest", KEEL_UNIT_NS));

inline constexpr auto task_columns =
    place_and("task", column::count("count", "created"), column::time("work_ns", "work"),
              column::ratio("mean_ns", "mean", KEEL_UNIT_NS, "work_ns", "ran"),
              column::most("max_ns", "longest", KEEL_UNIT_NS), column::count("ran").unseen());

inline constexpr auto lock_columns =
    place_and("location", column::key("kind", "kind"), column::count("count", "count"),
              column::time("wait_ns", "wait"), column::most("max_wait_ns", "longest", KEEL_UNIT_NS),
              column::time("held_ns", "held"), column::time("unfinished_wait_ns"));

inline constexpr keel_column total_columns[] = {
    column::time("parallel_ns"), column::count("small_tasks"), column::time("small_task_ns"),
    column::most("threads", nullptr, KEEL_UNIT_COUNT), column::count("barriers")};

/// For the report's "efficiency": see Teams::Totals.
inline constexpr keel_column team_columns[] = {
    column::key("process"),    column::count("threads"),   column::time("parallel_ns"),
    column::time("team_ns"),   column::time("busiest_ns"), column::time("busy_ns"),
    column::time("outside_ns")};

inline constexpr keel_table tables[] = {
    table({.key = "team_times", .columns = team_columns, .flags = KEEL_TABLE_PRIVATE}),
    table({"openmp_regions", "OpenMP parallel regions", region_columns, "total_ns", 20,
           KEEL_TABLE_IN_SUMMARY}),
    table({"openmp_imbalance", "OpenMP imbalance, between one barrier and the next",
           imbalance_columns, "imbalance_ns", 21}),
    table({"openmp_serial", "Serial time outside OpenMP regions", serial_columns, "total_ns", 22}),
    table({"openmp_barriers", "OpenMP barriers and task waits", barrier_columns, "wait_ns", 23}),
    table({"openmp_tasks", "OpenMP tasks", task_columns, "work_ns", 24}),
    table({"openmp_locks", "OpenMP locks", lock_columns, "wait_ns", 25}),
    table({.key = "openmp_totals", .columns = total_columns, .flags = KEEL_TABLE_PRIVATE})};

/// The name of a cause of lost time at a place: see keel_analysis.cause.
inline std::string cause_at(const std::string& what, const std::string& location,
                            const std::string& file) {
    return what + "\n" + location + "\n" + file;
}

/// Reads the merged tables, and adds the footers and findings.
void conclude(Conclusion run);

}  // namespace keel::openmp
