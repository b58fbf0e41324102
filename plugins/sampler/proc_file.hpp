// A file of /proc, which is kept open and read again at each look.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <charconv>
#include <string>
#include <utility>

namespace keel::sampler {

class ProcFile {
public:
    explicit ProcFile(const std::string& path)
        : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {}
    ~ProcFile() {
        if (descriptor_ >= 0) close(descriptor_);
    }
    ProcFile(const ProcFile&) = delete;
    ProcFile& operator=(const ProcFile&) = delete;

    [[nodiscard]] bool is_open() const { return descriptor_ >= 0; }

    /// For a file of one short line. It is empty if its thread is gone, or may not be looked at.
    std::string_view line() {
        text_.resize(256);
        const ssize_t bytes = pread(descriptor_, text_.data(), text_.size(), 0);
        return {text_.data(), bytes > 0 ? static_cast<size_t>(bytes) : 0};
    }

    std::string_view whole() {
        constexpr size_t block_bytes = 4096;
        size_t size = 0;
        for (ssize_t bytes = 1; bytes > 0; size += bytes > 0 ? static_cast<size_t>(bytes) : 0) {
            text_.resize(size + block_bytes);
            bytes = pread(descriptor_, &text_[size], block_bytes, static_cast<off_t>(size));
        }
        return {text_.data(), size};
    }

private:
    int descriptor_;
    std::string text_;
};

/// Takes the text up to `separator` off the front, with the separator.
inline std::string_view take_until(std::string_view& text, char separator) {
    const std::string_view head = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(head.size() + 1, text.size()));
    return head;
}

/// The same for a number; 0 if there is none.
inline uint64_t take_number(std::string_view& text, int base = 10, char separator = ' ') {
    std::string_view word = take_until(text, separator);
    if (word.starts_with("0x")) word.remove_prefix(2);
    uint64_t number = 0;
    std::from_chars(word.data(), word.data() + word.size(), number, base);
    return number;
}

}  // namespace keel::sampler
