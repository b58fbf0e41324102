#include "frames.hpp"

#include <fmt/format.h>

#include <cstring>
#include <format/checksum.hpp>
#include <utility>

namespace keel::trace {

FrameScanner::FrameScanner(std::filesystem::path path, uint64_t limit_bytes)
    : path_(std::move(path)), file_(path_, std::ios::binary), limit_bytes_(0) {
    if (file_)
        limit_bytes_ = std::min<uint64_t>(limit_bytes, std::filesystem::file_size(path_));
    else if (errno != ENOENT)
        throw std::system_error(errno, std::generic_category(), path_);
}

bool FrameScanner::fill(size_t bytes) {
    constexpr size_t read_ahead_bytes = 256 << 10;
    const size_t held = buffer_.size() - at_;
    if (held >= bytes) return true;
    if (held + (limit_bytes_ - read_bytes_) < bytes) return false;
    std::memmove(buffer_.data(), buffer_.data() + at_, held);
    at_ = 0;
    const size_t wanted =
        std::min<uint64_t>(std::max(bytes, read_ahead_bytes) - held, limit_bytes_ - read_bytes_);
    buffer_.resize(held + wanted);
    file_.read(buffer_.data() + held, static_cast<std::streamsize>(wanted));
    const auto got = static_cast<size_t>(file_.gcount());
    buffer_.resize(held + got);
    read_bytes_ += got;
    if (got < wanted) limit_bytes_ = read_bytes_;
    return buffer_.size() >= bytes;
}

std::optional<FrameScanner::Found> FrameScanner::next() {
    for (format::Frame frame; fill(sizeof frame); ++at_, ++skipped_bytes_) {
        std::memcpy(&frame, buffer_.data() + at_, sizeof frame);
        if (frame.magic != format::frame_magic || frame.payload_bytes > format::max_frame_bytes ||
            !fill(sizeof frame + frame.payload_bytes))
            continue;
        const char* payload = buffer_.data() + at_ + sizeof frame;
        if (format::checksum(frame, payload) != frame.checksum) continue;
        if (frame.format_version > format::version)
            throw std::runtime_error(fmt::format(
                "{} has trace format {}, and this Keel reads formats up to {}: use a newer Keel",
                path_.string(), frame.format_version, format::version));
        at_ += sizeof frame + frame.payload_bytes;
        damaged_bytes_ += std::exchange(skipped_bytes_, 0);
        return Found{frame, {payload, frame.payload_bytes}};
    }
    skipped_bytes_ += limit_bytes_ - position();
    read_bytes_ = limit_bytes_;
    at_ = buffer_.size();
    return std::nullopt;
}

}  // namespace keel::trace
