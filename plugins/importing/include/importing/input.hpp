// A file, plain or gzip, as a stream of bytes without its byte order mark.
#pragma once

#include <memory>
#include <string>
#include <string_view>

struct gzFile_s;

namespace keel::importing {

class Input {
public:
    /// Throws std::runtime_error.
    explicit Input(const char* path);

    // RapidJSON's kind of stream. It ends in an endless series of NULs.
    // NOLINTBEGIN(readability-identifier-naming)
    using Ch = char;
    [[nodiscard]] char Peek() const { return *next_; }
    char Take() {
        const char taken = *next_++;
        if (next_ >= end_) [[unlikely]]
            fill();
        return taken;
    }
    [[nodiscard]] size_t Tell() const { return read_bytes_ - static_cast<size_t>(end_ - next_); }
    // RapidJSON names these, and never calls them.
    static char* PutBegin() { return nullptr; }
    static void Put(char /*letter*/) {}
    static size_t PutEnd(char* /*begin*/) { return 0; }
    // NOLINTEND(readability-identifier-naming)

    /// What has been read and not yet taken. At first that is up to 256 KiB.
    [[nodiscard]] std::string_view ahead() const { return {next_, end_}; }
    [[nodiscard]] bool is_at_end() const { return next_ == end_; }

    /// Appends the rest of the line to `text`, without its end, which is LF, CR LF or CR. False at
    /// the end of the file. Throws std::runtime_error if `text` grows past 16 MiB.
    bool append_line(std::string& text);
    /// Makes these the next bytes. At most `room_bytes` may be put back and not yet taken.
    void put_back(std::string_view text);

    /// Reads to the end. Returns a phrase such as "is cut short" if gzip found a fault, or else "".
    std::string fault();

    static constexpr size_t room_bytes = 32;

private:
    void fill();

    std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
    std::unique_ptr<char[]> buffer_;
    char* next_ = nullptr;
    char* end_ = nullptr;
    size_t read_bytes_ = 0;
};

}  // namespace keel::importing
