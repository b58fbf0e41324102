// The tables that come from all processes' trails together. parts/path.cpp is their analyser.
#pragma once

#include <keel/cpp/analysis.hpp>

namespace keel::analysis::path {

inline constexpr const char* analyser_name = "path";

inline constexpr keel_column breakdown_columns[] = {
    column::time("time_ns", "time"),
    column::ratio("fraction", "share", KEEL_UNIT_FRACTION, "time_ns"),
    column::key("state", "state"),
    column::name("location", "line"),
    column::name("name", "in"),
    column::time("uncertain_ns")};
inline constexpr keel_column wait_columns[] = {
    column::key("kind", "kind"),
    column::name("location", "line"),
    column::name("name", "call"),
    column::count("count", "count"),
    column::time("wait_ns", "wait"),
    column::most("rank", "most in rank", KEEL_UNIT_TEXT),
    column::most("rank_fraction", "its share", KEEL_UNIT_FRACTION),
    column::most("late_rank", "most for rank", KEEL_UNIT_TEXT),
    column::most("late_fraction", "its share", KEEL_UNIT_FRACTION)};
inline constexpr keel_column delay_columns[] = {
    column::key("kind", "kind"),
    column::name("location", "line"),
    column::time("wait_ns", "others wait"),
    column::most("ranks", "late ranks", KEEL_UNIT_COUNT),
    column::most("late_rank", "most on rank", KEEL_UNIT_TEXT),
    column::most("late_fraction", "its share", KEEL_UNIT_FRACTION)};
inline constexpr keel_column traffic_columns[] = {
    column::key("from_rank", "from"),
    column::key("to_rank", "to"),
    column::count("messages", "messages"),
    column::sum("bytes", "bytes", KEEL_UNIT_BYTES),
    column::time("transfer_ns", "transfer"),
    column::time("wait_ns", "wait"),
    column::count("unmatched", "not matched").hidden_if_zero()};

inline constexpr keel_table tables[] = {
    table({"breakdown", "Where the time went", breakdown_columns, "time_ns", 1}),
    table({"rank_waits", "Waits for other ranks", wait_columns, "wait_ns", 4}),
    table({"delays", "The code that other ranks wait for", delay_columns, "wait_ns", 5}),
    table({"traffic", "Messages between ranks", traffic_columns, "bytes", 51})};

}  // namespace keel::analysis::path
