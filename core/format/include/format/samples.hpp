// A samples file holds what one launcher saw of its program. It starts with a WatchMeta. Its other
// frames are those below, parts of a stack table, and LossMeta and NoteMeta.
#pragma once

#include <format/meta.hpp>
#include <format/stack_table.hpp>

namespace keel::format {

struct WatchMeta {
    static constexpr FrameType type = FrameType::watch;
    int64_t rank = -1;
    uint64_t boot_ns = 0;  ///< these four as in ProcessMeta
    uint64_t wall_ns = 0;
    std::string host;
    std::string boot_id;
    KEEL_META_MEMBERS(rank, boot_ns, wall_ns, host, boot_id)
};

/// Comes before its samples, and after its parent's.
struct SampledProcessMeta {
    static constexpr FrameType type = FrameType::sampled_process;
    uint64_t number = 0;
    uint64_t parent = 0;  ///< the number of the image that made it, or that it replaced; or 0
    uint64_t pid = 0;
    uint64_t begin_ns = 0;
    std::string program;
    KEEL_META_MEMBERS(number, parent, pid, begin_ns, program)
};

/// The latest for a thread holds.
struct SampledThreadMeta {
    static constexpr FrameType type = FrameType::sampled_thread;
    uint64_t process = 0;
    uint64_t tid = 0;
    std::string name;
    std::string cores;
    KEEL_META_MEMBERS(process, tid, name, cores)
};

/// Of the program and of the descendants that it waited for, as wait4 gives it.
struct UsageMeta {
    static constexpr FrameType type = FrameType::usage;
    uint64_t user_ns = 0;
    uint64_t system_ns = 0;
    uint64_t peak_memory_bytes = 0;  ///< of the largest process
    KEEL_META_MEMBERS(user_ns, system_ns, peak_memory_bytes)
};

/// A frame of samples is a series of these, each as six varints. Times are in microseconds, and
/// each is stored as its signed distance from the one before in that frame.
struct StoredSample {
    /// Added to the activity: the sample counts only if the program was recording at that time.
    static constexpr uint64_t if_program_records = 64;
    /// So are keel_new_sample's `woke` times this, and its `awaited_tid` shifted by this.
    static constexpr uint64_t woke = 32;
    static constexpr int awaited_shift = 7;
    static constexpr uint64_t activity_mask = woke - 1;

    uint64_t process = 0;
    uint64_t tid = 0;
    uint64_t activity = 0;
    uint64_t time_us = 0;
    uint64_t weight_us = 0;
    uint64_t stack = 0;

    void put(std::string& out, uint64_t previous_us) const {
        put_varints(out, {process, tid, activity,
                          protozero::encode_zigzag64(static_cast<int64_t>(time_us - previous_us)),
                          weight_us, stack});
    }
    /// Throws protozero::exception if it is cut short.
    static StoredSample take(std::string_view& in, uint64_t previous_us) {
        return {take_varint(in),
                take_varint(in),
                take_varint(in),
                previous_us + static_cast<uint64_t>(protozero::decode_zigzag64(take_varint(in))),
                take_varint(in),
                take_varint(in)};
    }
};

}  // namespace keel::format
