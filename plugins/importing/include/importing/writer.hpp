// From a recording to Keel's events.
#pragma once

#include <importing/recording.hpp>
#include <keel/cpp/schema.hpp>
#include <optional>

namespace keel::importing {

// What the importers' schemas share. The writer fills in a field by its name: see writer.cpp.
inline constexpr keel_field name_fields[] = {string("name").label()};
inline constexpr keel_field call_fields[] = {string("function").label(),
                                             u64("stream").as(KEEL_ROLE_STREAM).optional(),
                                             u64("event").optional()};
inline constexpr Field agent_track = agent("agent").track().optional();
inline constexpr Field stream_track = u64("stream").as(KEEL_ROLE_STREAM).track().optional();
inline constexpr Field byte_count = u64("bytes").in("bytes").optional();
/// A kernel's grid and workgroup sizes, and the local memory of each workgroup.
#define KEEL_LAUNCH_SIZE_FIELDS                                                   \
    u64("grid_x").optional(), u64("grid_y").optional(), u64("grid_z").optional(), \
        u64("workgroup_x").optional(), u64("workgroup_y").optional(),             \
        u64("workgroup_z").optional(), u64("lds_bytes").in("bytes").optional()
inline constexpr keel_enumerator directions[] = {{0, "host_to_host"},   {1, "host_to_device"},
                                                 {2, "device_to_host"}, {3, "device_to_device"},
                                                 {4, "unknown"},        {}};
inline constexpr keel_enumerator memories[] = {
    {0, "unknown"}, {1, "pageable"}, {2, "pinned"}, {3, "device"}, {}};

/// Where in the program a span is. A GPU operation has that of its call.
struct Place {
    uint32_t stack = 0;
    uint32_t operator_name = 0;  ///< these two are numbers in Recording::names
    uint32_t caller = 0;
};

/// What is particular to one tool's files.
class Format {
public:
    virtual ~Format() = default;

    /// Called for each span in the order of writing, after its process has begun. It may change
    /// the span's name, stream and event.
    virtual Place place_of(Span& /*span*/) { return {}; }
    /// A span that the files only imply, and that comes before `next`, which is null at the end.
    virtual std::optional<Span> span_before(const Span* /*next*/) { return {}; }

    std::span<const Schema> schemas;
    uint8_t kernel = 0;      ///< the schema for a kernel that is known only from its counters
    uint8_t range = 0;       ///< that of the program's own ranges,
    uint8_t free_range = 0;  ///< and the async one for those of them that do not nest
    /// A schema whose spans are cut wherever they would cross one of another.
    uint8_t yielding = UINT8_MAX;
};

/// Writes each process that has events, and uses the recording up.
void write(Recording& recording, Format& format, const keel_import& out);

}  // namespace keel::importing
