#include "frames.hpp"

#include <fmt/format.h>

#include <cstring>
#include <format/checksum.hpp>
#include <utility>

namespace keel::trace {

FrameScanner::FrameScanner(std::filesystem::path path, uint64_t limit_bytes)
    : path_(std::move(path)) {
    if (!std::filesystem::is_regular_file(path_)) return;  // to open a pipe would hang
    file_.open(path_, std::ios::binary);
    if (!file_) throw std::system_error(errno, std::generic_category(), path_);
    limit_bytes_ = std::min<uint64_t>(limit_bytes, std::filesystem::file_size(path_));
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

const char* FrameScanner::payload_of(const format::Frame& frame) {
    // Each false header claims up to 16 MiB, so checking them all could take hours.
    const uint64_t allowed_bytes = uint64_t{4} * format::max_frame_bytes + 16 * position();
    if (frame.magic != format::frame_magic || frame.payload_bytes > format::max_frame_bytes ||
        checked_in_vain_bytes_ + frame.payload_bytes > allowed_bytes ||
        !fill(sizeof frame + frame.payload_bytes))
        return nullptr;
    const char* payload = buffer_.data() + at_ + sizeof frame;
    if (format::checksum(frame, payload) == frame.checksum) return payload;
    checked_in_vain_bytes_ += frame.payload_bytes;
    return nullptr;
}

std::optional<FrameScanner::Found> FrameScanner::next() {
    for (format::Frame frame; fill(sizeof frame); ++at_, ++skipped_bytes_) {
        std::memcpy(&frame, buffer_.data() + at_, sizeof frame);
        const char* payload = payload_of(frame);
        if (payload == nullptr) continue;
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
