// The intact frames of a log or a meta file.
#pragma once

#include <filesystem>
#include <format/meta.hpp>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>

namespace keel::trace {

class FrameScanner {
public:
    /// What is missing, or is no regular file, is empty. Nothing past `limit_bytes` is read.
    explicit FrameScanner(std::filesystem::path path, uint64_t limit_bytes = UINT64_MAX);

    struct Found {
        format::Frame frame;
        std::string_view payload;  ///< until the next call

        /// Nothing if the frame is of another type, or malformed.
        template <class Meta>
        [[nodiscard]] std::optional<Meta> as() const {
            if (frame.type != Meta::type) return {};
            Meta meta;
            format::MetaReader reader(payload);
            meta.visit(reader);
            return reader.ok() ? std::optional(std::move(meta)) : std::nullopt;
        }
    };
    /// Skips what is damaged. Throws std::runtime_error at a frame of a newer format.
    std::optional<Found> next();

    [[nodiscard]] uint64_t position() const { return read_bytes_ - (buffer_.size() - at_); }
    /// Between intact frames.
    [[nodiscard]] uint64_t damaged_bytes() const { return damaged_bytes_; }
    /// After the last intact frame, as when a write was cut short.
    [[nodiscard]] uint64_t trailing_bytes() const { return skipped_bytes_; }

private:
    bool fill(size_t bytes);
    /// The payload of the frame that starts here, if it is sound.
    const char* payload_of(const format::Frame& frame);

    std::filesystem::path path_;
    std::ifstream file_;
    uint64_t limit_bytes_ = 0;
    uint64_t read_bytes_ = 0;
    std::string buffer_;
    size_t at_ = 0;
    uint64_t damaged_bytes_ = 0;
    uint64_t skipped_bytes_ = 0;
    uint64_t checked_in_vain_bytes_ = 0;
};

}  // namespace keel::trace
