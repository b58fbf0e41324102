#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <importing/input.hpp>
#include <stdexcept>

namespace keel::importing {
namespace {

constexpr unsigned block_bytes = 256 << 10;

}  // namespace

Input::Input(const char* path)
    : file_(gzopen(path, "rbe"), gzclose),
      buffer_(std::make_unique_for_overwrite<char[]>(room_bytes + block_bytes + 1)) {
    if (!file_) throw std::runtime_error(std::strerror(errno));
    gzbuffer(file_.get(), block_bytes / 4);
    fill();
    if (constexpr std::string_view mark = "\xef\xbb\xbf"; ahead().starts_with(mark))
        next_ += mark.size();
}

void Input::fill() {
    next_ = buffer_.get() + room_bytes;
    end_ = next_ + std::max(gzread(file_.get(), next_, block_bytes), 0);
    *end_ = '\0';
    read_bytes_ += static_cast<size_t>(end_ - next_);
}

bool Input::append_line(std::string& text) {
    constexpr size_t longest_bytes = 16 << 20;
    if (is_at_end()) return false;
    while (!is_at_end()) {
        char* stop = next_ + std::strcspn(next_, "\r\n");
        text.append(next_, stop);
        if (text.size() > longest_bytes) throw std::runtime_error("it has a line of over 16 MiB");
        next_ = stop;
        if (next_ == end_) {
            fill();
            continue;
        }
        const char letter = Take();
        if (letter == '\r' && Peek() == '\n') Take();
        if (letter != '\0') break;
        text += letter;
    }
    return true;
}

void Input::put_back(std::string_view text) {
    next_ -= text.size();
    text.copy(next_, text.size());
}

std::string Input::fault() {
    while (!is_at_end()) fill();
    int code = Z_OK;
    const std::string_view message = gzerror(file_.get(), &code);  // "PATH: CAUSE"
    if (code == Z_OK) return "";
    if (code == Z_BUF_ERROR) return "is cut short";
    return (code == Z_ERRNO ? "cannot be read" : "has damaged gzip data") +
           std::string(message.substr(std::min(message.rfind(": "), message.size())));
}

}  // namespace keel::importing
