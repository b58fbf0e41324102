#include "read_ahead.hpp"

#include "batch_queue.hpp"

namespace keel::trace {
namespace {

/// In the relay, a piece is a Piece and then its records.
constexpr size_t head_words = sizeof(Piece) / sizeof(uint64_t);
static_assert(std::is_trivially_copyable_v<Piece> && sizeof(Piece) % sizeof(uint64_t) == 0);
static_assert(head_words + format::max_chunk_bytes / sizeof(uint64_t) <= BatchQueue::batch_words);

}  // namespace

PiecesRead read_pieces_ahead(const ProcessFiles& files,
                             const std::function<bool(const Piece&)>& visit) {
    constexpr uint64_t worth_a_thread_bytes = 1 << 20;
    if (files.record_bytes.value_or(files.log_bytes) < worth_a_thread_bytes)
        return read_pieces(files, visit);

    PiecesRead read;
    const auto produce = [&](BatchQueue& queue) {
        read = read_pieces(files, [&](const Piece& piece) {
            uint64_t* out = queue.append(head_words + piece.records.size());
            if (out == nullptr) return false;
            std::memcpy(out, &piece, sizeof piece);
            std::copy(piece.records.begin(), piece.records.end(), out + head_words);
            return true;
        });
    };
    BatchQueue::run(produce, [&](std::span<const uint64_t> words) {
        while (!words.empty()) {
            Piece piece{};
            std::memcpy(static_cast<void*>(&piece), words.data(), sizeof piece);
            piece.records = words.subspan(head_words, piece.records.size());
            if (!visit(piece)) return false;
            words = words.subspan(head_words + piece.records.size());
        }
        return true;
    });
    return read;
}

}  // namespace keel::trace
