// The report's tables of ranks and of MPI calls.
#pragma once

#include <keel/cpp/analysis.hpp>

namespace keel::ranks {

inline constexpr keel_column rank_columns[] = {
    column::key("rank", "rank"),
    column::key("host", "host"),
    column::time("duration_ns", "duration"),
    column::time("compute_ns", "compute"),
    column::time("mpi_ns", "MPI"),
    column::time("gpu_communication_ns", "GPU communication").hidden_if_zero(),
    column::count("has_holes").unseen(),
    column::time("life_ns").unseen()};
inline constexpr keel_column process_columns[] = {column::key("process"),
                                                  column::key("rank"),
                                                  column::key("host"),
                                                  column::time("duration_ns"),
                                                  column::time("compute_ns"),
                                                  column::time("mpi_ns"),
                                                  column::time("gpu_communication_ns"),
                                                  column::count("has_holes"),
                                                  column::count("communicates"),
                                                  column::time("life_ns")};
inline constexpr keel_column call_columns[] = {
    column::name("name", "name"), column::count("count", "count"),
    column::time("total_ns", "total"), column::most("max_ns", "max", KEEL_UNIT_NS),
    column::sum("bytes", "bytes", KEEL_UNIT_BYTES)};
inline constexpr keel_column blocked_columns[] = {
    column::key("rank", "rank"),      column::name("name", "in"),
    column::name("location", "line"), column::key("waits_for", "waits for"),
    column::key("tag", "tag"),        column::most("age_ns", "age", KEEL_UNIT_NS)};
/// A call that waits for several requests has a row for each.
inline constexpr keel_column open_columns[] = {column::key("rank"),
                                               column::key("call"),
                                               column::key("name"),
                                               column::key("location"),
                                               column::key("peer"),
                                               column::key("tag"),
                                               column::key("comm"),
                                               column::key("sequence"),
                                               column::most("age_ns", nullptr, KEEL_UNIT_NS)};
inline constexpr keel_column use_columns[] = {column::key("comm"), column::key("rank"),
                                              column::count("entered")};
inline constexpr keel_column spawn_columns[] = {column::count("calls"), column::count("children")};
inline constexpr keel_table tables[] = {
    table({"blocked_ranks", "Ranks that were in MPI when the trace ended", blocked_columns, "rank",
           1, KEEL_TABLE_IN_SUMMARY}),
    table({.key = "open_calls", .columns = open_columns, .flags = KEEL_TABLE_PRIVATE}),
    table({.key = "communicator_use", .columns = use_columns, .flags = KEEL_TABLE_PRIVATE}),
    table({.key = "spawning", .columns = spawn_columns, .flags = KEEL_TABLE_PRIVATE}),
    table(
        {"ranks", "Ranks, by compute time", rank_columns, "compute_ns", 3, KEEL_TABLE_IN_SUMMARY}),
    table({.key = "rank_processes", .columns = process_columns, .flags = KEEL_TABLE_PRIVATE}),
    table({"mpi_calls", "MPI calls", call_columns, "total_ns", 50, KEEL_TABLE_IN_SUMMARY})};

/// The cause for all the time that a rank waits for others.
inline constexpr const char* waiting = "waiting";

/// Makes the table of ranks from their processes, and adds the findings.
void conclude(Conclusion run);

}  // namespace keel::ranks
