// The part of Perfetto's protos/perfetto/trace that we write: each message's field numbers.
#pragma once

#include <cstdint>

namespace keel::perfetto {

namespace trace {
constexpr uint32_t packet = 1;
}
namespace trace_packet {
constexpr uint32_t clock_snapshot = 6, timestamp = 8, sequence_id = 10, track_event = 11,
                   interned_data = 12, sequence_flags = 13, compressed_packets = 50, defaults = 59,
                   track_descriptor = 60, perf_sample = 66;
enum SequenceFlags { state_cleared = 1 };
}  // namespace trace_packet
namespace packet_defaults {
constexpr uint32_t track_event = 11, timestamp_clock_id = 58;
}
namespace track_event_defaults {
constexpr uint32_t track_uuid = 11;
}
namespace clock_snapshot {
constexpr uint32_t clocks = 1;
}
namespace clock {
constexpr uint32_t id = 1, timestamp = 2, is_incremental = 3;
enum Id { boottime = 6, first_private = 64 };
}  // namespace clock
namespace track_descriptor {
constexpr uint32_t uuid = 1, name = 2, process = 3, thread = 4, parent_uuid = 5, counter = 8;
}
namespace process_descriptor {
constexpr uint32_t pid = 1, cmdline = 2, process_name = 6;
}
namespace thread_descriptor {
constexpr uint32_t pid = 1, tid = 2, thread_name = 5;
}
namespace counter_descriptor {
constexpr uint32_t unit = 3, unit_name = 6;
enum Unit { unspecified = 0, time_ns = 1, size_bytes = 3 };
}  // namespace counter_descriptor
namespace track_event {
constexpr uint32_t category_iids = 3, debug_annotations = 4, type = 9, name_iid = 10,
                   track_uuid = 11, categories = 22, name = 23, counter_value = 30,
                   source_location_iid = 34, double_counter_value = 44, flow_ids = 47,
                   terminating_flow_ids = 48;
enum Type { slice_begin = 1, slice_end = 2, instant = 3, counter = 4 };
}  // namespace track_event
namespace debug_annotation {
constexpr uint32_t name_iid = 1, bool_value = 2, uint_value = 3, int_value = 4, double_value = 5,
                   string_value = 6, pointer_value = 7, name = 10, array_values = 12,
                   string_value_iid = 17;
}
namespace interned_data {
constexpr uint32_t event_categories = 1, event_names = 2, debug_annotation_names = 3,
                   source_locations = 4, function_names = 5, frames = 6, callstacks = 7,
                   mapping_paths = 17, mappings = 19, debug_annotation_string_values = 29;
}
namespace interned_string {
constexpr uint32_t iid = 1, text = 2;
}
namespace source_location {
constexpr uint32_t iid = 1, file_name = 2, function_name = 3, line_number = 4;
}
namespace perf_sample {
constexpr uint32_t pid = 2, tid = 3, callstack_iid = 4;
}
namespace callstack {
constexpr uint32_t iid = 1, frame_ids = 2;
}
namespace frame {
constexpr uint32_t iid = 1, function_name_id = 2, mapping_id = 3, rel_pc = 4;
}
namespace mapping {
constexpr uint32_t iid = 1, path_string_ids = 7;
}

}  // namespace keel::perfetto
