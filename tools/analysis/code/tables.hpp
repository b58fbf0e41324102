// The tables about the program's code. parts/code.cpp is their analyser.
#pragma once

#include <keel/cpp/analysis.hpp>

namespace keel::analysis::code {

inline constexpr const char* analyser_name = "code";

inline constexpr keel_column function_columns[] = {
    column::name("function", "function"),
    column::name("in", "in"),
    column::key("file"),
    column::key("library"),
    column::time("self_ns", "self").hidden_if_zero(),
    column::ratio("self_fraction", "share", KEEL_UNIT_FRACTION, "self_ns").hidden_if_zero(),
    column::time("total_ns", "total").hidden_if_zero(),
    column::time("with_inlined_ns"),
    column::time("blocked_ns", "blocked").hidden_if_zero(),
    column::time("gpu_ns", "GPU").hidden_if_zero(),
    column::time("weight_ns").unseen()};  // its own time; with no samples, its GPU time
inline constexpr keel_column line_columns[] = {
    column::name("function", "function"),
    column::key("location", "line"),
    column::key("file"),
    column::key("line", nullptr, KEEL_UNIT_COUNT),
    column::time("self_ns", "self").hidden_if_zero(),
    column::time("total_ns", "total").hidden_if_zero(),
    column::time("blocked_ns", "blocked").hidden_if_zero(),
    column::time("gpu_ns", "GPU").hidden_if_zero(),
    column::time("total_gpu_ns"),
    column::time("weight_ns").unseen()};
inline constexpr keel_column program_columns[] = {
    column::name("program", "program"),
    column::count("processes", "processes"),
    column::count("threads", "threads"),
    column::count("samples", "samples"),
    column::time("running_ns", "running"),
    column::time("core_wait_ns", "waiting for a core"),
    column::time("whole_ns").unseen(),
    column::ratio("whole_fraction", "with whole stacks", KEEL_UNIT_FRACTION, "whole_ns",
                  "running_ns")};

/// What each cause is about. `detail` is what its thread was doing, or the name of a kernel.
inline constexpr keel_column cause_columns[] = {column::key("kind"), column::key("cause"),
                                                column::key("name"), column::key("detail"),
                                                column::time("total_ns")};
/// The threads that may use the same cores.
inline constexpr keel_column core_columns[] = {column::key("host"), column::key("cores"),
                                               column::count("waiting_threads"),
                                               column::time("running_ns"), column::time("wait_ns")};
/// For analysers that compare ranks: the lines at which each one's main thread was not waiting.
inline constexpr keel_column rank_line_columns[] = {column::key("rank", nullptr, KEEL_UNIT_COUNT),
                                                    column::key("line"), column::time("total_ns"),
                                                    column::time("blocked_ns")};

inline constexpr keel_table tables[] = {
    table(
        {"lines", "Your lines, with the libraries that they call", line_columns, "weight_ns", 30}),
    table({"functions", "Functions, by their time on a core", function_columns, "weight_ns", 31}),
    table({"sampled_programs", "Sampled programs", program_columns, "running_ns", 990}),
    table({"code_causes", nullptr, cause_columns, "total_ns", 0, KEEL_TABLE_PRIVATE}),
    table({"core_waits", nullptr, core_columns, "wait_ns", 0, KEEL_TABLE_PRIVATE}),
    table({"rank_lines", nullptr, rank_line_columns, "total_ns", 0, KEEL_TABLE_PRIVATE})};

// The kinds of finding. Each cause's name starts with its kind.
inline constexpr const char* hot_function = "hot_function";
inline constexpr const char* blocking_line = "blocking_line";
inline constexpr const char* waiting_for_workers = "waiting_for_workers";
inline constexpr const char* waiting_for_core = "waiting_for_core";
inline constexpr const char* kernel_line = "kernel_line";

/// The name of the hot_function that stands for all of Python's imports.
inline constexpr const char* imports = "(imports)";
/// The name of the one that stands for all other work that is paid once.
inline constexpr const char* start_up = "(start-up)";
/// The name of the one that stands for the time inside libgomp, which Keel cannot trace.
inline constexpr const char* libgomp = "(libgomp)";
/// The detail of a hot_function whose time lies inside recorded calls, such as those to CUDA.
inline constexpr const char* in_runtime = "runtime";

}  // namespace keel::analysis::code
