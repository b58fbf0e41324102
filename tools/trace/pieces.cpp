#include "pieces.hpp"

#include <fmt/format.h>
#include <zstd.h>

#include "frames.hpp"

namespace keel::trace {
namespace {

/// How far each thread's records have been passed on.
class Positions {
public:
    /// Trims `piece` to what is new. False if nothing is, or if its start is missing.
    bool admit(Piece& piece) {
        Position& position = positions_[piece.tid];
        if (piece.serial < position.serial) return false;
        if (piece.serial > position.serial) position = {piece.serial, 0};
        const uint64_t end_bytes = piece.offset_bytes + piece.records.size_bytes();
        if (piece.offset_bytes > position.bytes || end_bytes <= position.bytes) return false;
        piece.records = piece.records.last((end_bytes - position.bytes) / sizeof(uint64_t));
        piece.offset_bytes = static_cast<uint32_t>(position.bytes);
        position.bytes = end_bytes;
        return true;
    }

private:
    struct Position {
        uint64_t serial = 0;
        uint64_t bytes = 0;
    };
    std::unordered_map<uint32_t, Position> positions_;
};

class Decompressor {
public:
    /// Empty unless the frame is a sound piece.
    std::span<const uint64_t> records_of(const FrameScanner::Found& found) {
        size_t bytes = SIZE_MAX;
        if (found.frame.type == format::FrameType::zstd_piece) {
            bytes = ZSTD_decompressDCtx(zstd_.get(), words_.data(), format::max_chunk_bytes,
                                        found.payload.data(), found.payload.size());
        } else if (found.frame.type == format::FrameType::piece &&
                   found.payload.size() <= format::max_chunk_bytes) {
            bytes =
                found.payload.copy(reinterpret_cast<char*>(words_.data()), found.payload.size());
        }
        const bool sound = bytes <= format::max_chunk_bytes &&
                           (bytes | found.frame.offset_bytes) % sizeof(uint64_t) == 0;
        return std::span(words_).first(sound ? bytes / sizeof(uint64_t) : 0);
    }

private:
    std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> zstd_{ZSTD_createDCtx(), ZSTD_freeDCtx};
    std::vector<uint64_t> words_ =
        std::vector<uint64_t>(format::max_chunk_bytes / sizeof(uint64_t));
};

}  // namespace

PiecesRead read_pieces(const ProcessFiles& files, const std::function<bool(const Piece&)>& visit) {
    PiecesRead read;
    Positions positions;
    const auto pass_on = [&](Piece piece) {
        if (!positions.admit(piece)) return true;
        read.record_bytes += piece.records.size_bytes();
        return visit(piece);
    };

    const std::filesystem::path log = files.file(format::log_suffix);
    FrameScanner scanner(log, files.log_bytes);
    Decompressor decompressor;
    while (const auto found = scanner.next()) {
        const format::Frame& frame = found->frame;
        read.compressed |= frame.type == format::FrameType::zstd_piece;
        if (!pass_on({frame.serial, frame.tid, frame.offset_bytes, decompressor.records_of(*found),
                      scanner.position()}))
            return read;
    }
    // A write that a kill cut short leaves a torn frame, whose records the pool still has. So
    // only the writer's own count shows that the end of a log is lost.
    const uint64_t logged_bytes = read.record_bytes;
    uint64_t expected_bytes = files.record_bytes.value_or(0);
    const auto pool = files.pool();
    if (pool) {
        read.pool_losses = pool->header.losses;
        read.partly_in_memory = pool->header.partly_in_memory != 0;
        expected_bytes = pool->header.logged_bytes;
        for (const PoolCopy::Chunk& chunk : pool->chunks)
            if (!pass_on({chunk.serial, chunk.tid, 0, chunk.records, scanner.position()}))
                return read;
    }
    if (files.ending == Ending::abrupt && !files.record_bytes && (!pool || pool->damaged))
        read.damage.push_back(files.pool_path.string() +
                              " is cut short or damaged, so the last events may be missing");

    const std::string name = log.filename();
    if (logged_bytes < expected_bytes)
        read.damage.push_back(
            fmt::format("{} is cut short or damaged: {} of its {} bytes of records are missing",
                        name, expected_bytes - logged_bytes, expected_bytes));
    else if (scanner.damaged_bytes() != 0)
        read.damage.push_back(
            fmt::format("{} has {} damaged bytes", name, scanner.damaged_bytes()));
    return read;
}

}  // namespace keel::trace
