// Closing the files of processes that have ended. Each step leaves a trace that reads the same,
// so it may be interrupted anywhere.
#include <zstd.h>

#include <format/checksum.hpp>
#include <fstream>

#include "pieces.hpp"

namespace keel::trace {
namespace {

namespace fs = std::filesystem;

class CompressedLog {
public:
    explicit CompressedLog(fs::path path)
        : path_(std::move(path)), file_(path_, std::ios::binary) {}
    ~CompressedLog() {
        std::error_code ignored;
        fs::remove(path_, ignored);
    }
    CompressedLog(const CompressedLog&) = delete;
    CompressedLog& operator=(const CompressedLog&) = delete;

    bool add(const Piece& piece) {
        const size_t bytes = ZSTD_compressCCtx(zstd_.get(), packed_.data(), packed_.size(),
                                               piece.records.data(), piece.records.size_bytes(), 1);
        if (ZSTD_isError(bytes) != 0) throw std::runtime_error(ZSTD_getErrorName(bytes));
        file_ << format::framed({.type = format::FrameType::zstd_piece,
                                 .serial = piece.serial,
                                 .tid = piece.tid,
                                 .offset_bytes = piece.offset_bytes},
                                {packed_.data(), bytes});
        return file_.good();
    }

    void move_to(const fs::path& target) {
        file_.close();
        if (!file_) throw std::system_error(errno, std::generic_category());
        fs::rename(path_, target);
    }

private:
    fs::path path_;
    std::ofstream file_;
    std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd_{ZSTD_createCCtx(), ZSTD_freeCCtx};
    std::string packed_ = std::string(ZSTD_compressBound(format::max_chunk_bytes), '\0');
};

template <class Meta>
std::string frame_of(const Meta& meta) {
    return format::framed({.type = Meta::type}, format::payload_of(meta));
}

void close_process(const ProcessFiles& files) {
    if (files.ending != Ending::exited && files.ending != Ending::abrupt) return;
    if (!files.record_bytes || !read_pieces(files, [](const Piece&) { return false; }).compressed) {
        CompressedLog log(files.file(".closing"));
        const PiecesRead read =
            read_pieces(files, [&](const Piece& piece) { return log.add(piece); });
        if (!read.damage.empty()) return;  // rewriting would hide it
        log.move_to(files.file(format::log_suffix));
        if (!files.record_bytes) {
            std::ofstream meta(files.file(format::meta_suffix), std::ios::binary | std::ios::app);
            for (size_t i = 0; i < format::loss_count; ++i)
                if (read.pool_losses[i] != 0)
                    meta << frame_of(format::LossMeta{format::loss_causes[i], read.pool_losses[i]});
            meta << frame_of(format::CollectedMeta{read.record_bytes, files.alive_ns});
            meta.close();
            if (!meta) throw std::system_error(errno, std::generic_category());
        }
    }
    if (!files.pool_path.empty()) fs::remove(files.pool_path);
}

}  // namespace

std::vector<std::string> close_trace(const fs::path& directory, std::optional<int64_t> rank) {
    std::vector<std::string> problems;
    for (const fs::path& stem : process_stems(directory)) {
        if (rank && !stem.filename().string().starts_with(format::key_prefix(*rank))) continue;
        try {
            Schemas schemas;
            close_process(ProcessFiles(stem, schemas));
        } catch (const std::runtime_error& error) {
            problems.push_back(stem.string() + " stays uncompressed: " + error.what());
        }
    }
    return problems;
}

}  // namespace keel::trace
