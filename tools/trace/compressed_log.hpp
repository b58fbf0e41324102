// Writing a process's files outside that process.
#pragma once

#include <zstd.h>

#include <base/drafts.hpp>
#include <format/checksum.hpp>

#include "pieces.hpp"

namespace keel::trace {

/// It takes its place, whole, at `move_to`.
class CompressedLog {
public:
    explicit CompressedLog(const std::filesystem::path& directory)
        : drafts_(directory), draft_(drafts_.add()), file_(draft_, O_WRONLY) {}

    bool add(const Piece& piece) {
        const size_t bytes = ZSTD_compressCCtx(zstd_.get(), packed_.data(), packed_.size(),
                                               piece.records.data(), piece.records.size_bytes(), 1);
        if (ZSTD_isError(bytes) != 0) throw std::runtime_error(ZSTD_getErrorName(bytes));
        file_.write(format::framed({.type = format::FrameType::zstd_piece,
                                    .serial = piece.serial,
                                    .tid = piece.tid,
                                    .offset_bytes = piece.offset_bytes},
                                   {packed_.data(), bytes}));
        return true;
    }

    void move_to(const std::filesystem::path& target) {
        file_.close();
        base::publishing::copy_permissions(target, draft_);
        errno = base::publishing::move_into_place(draft_, target);
        if (errno != 0) base::throw_errno();
    }

private:
    base::Drafts drafts_;
    std::filesystem::path draft_;
    base::OpenFile file_;
    std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd_{ZSTD_createCCtx(), ZSTD_freeCCtx};
    std::string packed_ = std::string(ZSTD_compressBound(format::max_chunk_bytes), '\0');
};

template <class Meta>
std::string frame_of(const Meta& meta) {
    return format::framed({.type = Meta::type}, format::payload_of(meta));
}

}  // namespace keel::trace
