// The files of a trace. docs/trace-format.md is the specification; everything is little-endian.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>

namespace keel::format {

static_assert(std::endian::native == std::endian::little);

inline constexpr uint16_t version = 1;

/// Holds the ID of the run that owns the directory.
inline constexpr const char* run_file = "keel-run";
inline constexpr const char* meta_suffix = ".meta";
inline constexpr const char* log_suffix = ".log";
inline constexpr const char* pool_suffix = ".pool";
/// Source locations that a reader has resolved; a trace has any number of these files.
inline constexpr const char* symbols_suffix = ".symbols";
/// What one launcher's companions saw, under a key like a process's: see samples.hpp.
inline constexpr const char* samples_suffix = ".samples";
/// A line of text about a process that could not open its trace.
inline constexpr const char* unrecorded_suffix = ".unrecorded";
/// A line about how the program failed, from its launcher. A rank's has that rank's key prefix.
inline constexpr const char* failure_file = "keel-failure";
/// A line with the command that the launcher was given.
inline constexpr const char* command_file = "keel-command";

/// Holds a file for each rank, which lists the keys of its processes, one on each line. With it, a
/// rank's launcher need not list a directory that has the files of thousands of ranks.
inline constexpr const char* rank_index_folder = "keel-ranks";

/// A process's files are KEY.meta, KEY.log and KEY.pool, with the key "[rankN-]HOST-PID-RANDOM".
inline std::string key_prefix(int64_t rank) {
    return rank < 0 ? "" : "rank" + std::to_string(rank) + "-";
}

enum class FrameType : uint16_t {
    // In a log: a run of whole records from one chunk.
    piece = 1,
    zstd_piece = 2,
    // In a meta file: see meta.hpp.
    process = 16,
    schema = 17,
    string = 18,
    thread = 19,
    module = 20,
    clock = 21,
    loss = 22,
    note = 23,
    description = 24,
    pool = 25,
    exit = 26,
    collected = 27,
    origin = 28,
    lasting = 29,
    meaning = 30,
    stacks = 31,           ///< a part of a stack table, also in a samples file: see stack_table.hpp
    expects_samples = 34,  ///< with no payload: a companion was on
    // In a symbols file.
    symbol = 32,
    stack_symbol = 33,
    own_code = 35,
    // In a samples file: see samples.hpp.
    watch = 40,
    sampled_process = 41,
    sampled_thread = 42,
    samples = 43,
    usage = 44,
};

inline constexpr uint32_t frame_magic = 0x4c45454b;  // "KEEL"
inline constexpr uint32_t max_frame_bytes = 16 << 20;

/// A log or a meta file is a series of these, each followed by its payload.
struct Frame {
    uint32_t magic = frame_magic;
    uint16_t format_version = version;
    FrameType type{};
    uint32_t payload_bytes = 0;
    uint32_t checksum = 0;
    // Pieces only.
    uint64_t serial = 0;  ///< of the chunk; it rises along each thread
    uint32_t tid = 0;
    uint32_t offset_bytes = 0;  ///< of the piece, among the chunk's records
};
static_assert(sizeof(Frame) == 32);

/// Losses that the writer counts itself, in the pool's header, where they survive a kill.
enum Loss : uint32_t { dropped, overwritten, unwritable, oversized, end_dropped, loss_count };
inline constexpr std::array<const char*, loss_count> loss_causes = {
    "buffer full", "overwritten", "trace not writable", "too large or too deeply nested",
    "end of span dropped"};

inline constexpr uint64_t pool_magic = 0x4c4f4f504c45454b;  // "KEELPOOL"
inline constexpr size_t pool_header_bytes = 65536;          // a whole page on any machine
inline constexpr uint32_t min_chunk_bytes = 16 << 10;
inline constexpr uint32_t max_chunk_bytes = 64 << 10;

/// A pool is this header and then chunks of `chunk_bytes`, to the end of the file.
struct PoolHeader {
    uint64_t magic;
    uint32_t format_version;
    uint32_t chunk_bytes;
    std::array<uint64_t, loss_count> losses;
    uint64_t alive_ns;  ///< CLOCK_BOOTTIME, four times a second: shows how long a hang lasted
    // With these, a reader notices that a killed process's log or pool was cut.
    uint64_t logged_bytes;  ///< of records, in the log
    uint64_t chunk_count;   ///< in this file
    // The chunks from the first number up to the second have never been used, and need no reading.
    uint64_t unused_begin;
    uint64_t unused_end;
    uint64_t partly_in_memory;  ///< 1 if some chunks are not in the file, so that a kill loses them
};

inline constexpr size_t max_lasting_bytes = 8 << 20;

/// Starts each chunk of a pool; records follow.
struct alignas(64) ChunkHeader {
    uint64_t serial;      ///< 0 while the chunk holds nothing
    uint32_t used_bytes;  ///< of records; the store that commits one
    uint32_t tid;
    /// If this is not 0, a plugin's lasting memory follows in place of records. It runs on through
    /// as many chunks as it needs.
    uint64_t lasting_bytes;
    std::array<char, 32> lasting_name;
};
static_assert(sizeof(ChunkHeader) == 64);

}  // namespace keel::format
