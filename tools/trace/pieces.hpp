// A process's records, each once and in each thread's order: those in its log, and then whatever
// only its pool has.
#pragma once

#include <span>

#include "process_files.hpp"

namespace keel::trace {

struct Piece {
    uint64_t serial;
    uint32_t tid;
    uint32_t offset_bytes;
    std::span<const uint64_t> records;
    uint64_t log_position;
};

/// The cause of the loss that `partly_in_memory` stands for.
inline constexpr const char* in_memory_cause =
    "the buffer's disk was full, so part of the buffer was in the process's memory only";

struct PiecesRead {
    uint64_t record_bytes = 0;
    bool compressed = false;  ///< some piece was
    std::array<uint64_t, format::loss_count> pool_losses{};
    bool partly_in_memory = false;    ///< and that part of the buffer is not to be had
    std::vector<std::string> damage;  ///< to the log and the pool
};

/// `visit` returns false to stop. A piece that starts inside a chunk comes only straight after the
/// one that it continues.
PiecesRead read_pieces(const ProcessFiles& files, const std::function<bool(const Piece&)>& visit);

}  // namespace keel::trace
