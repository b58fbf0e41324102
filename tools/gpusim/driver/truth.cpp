#include "truth.hpp"

#include <fcntl.h>

#include <cstdio>

#include "machine.hpp"

namespace keel::gpusim {
namespace {

int truth_fd() {
    static const int fd =
        open(settings().truth.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    return fd;
}

}  // namespace

Truth::Truth(std::string_view kind) {
    if (truth_fd() >= 0) add("kind", kind).add("pid", getpid());
}

Truth::~Truth() {
    if (truth_fd() < 0) return;
    line_ += "}\n";
    if (write(truth_fd(), line_.data(), line_.size()) < 0) perror("keel-gpusim: truth file");
}

void Truth::begin_value(std::string_view key) {
    line_.append(line_.empty() ? "{\"" : ",\"").append(key).append("\":");
}

Truth& Truth::add(std::string_view key, uint64_t number) {
    if (truth_fd() < 0) return *this;
    begin_value(key);
    line_ += std::to_string(number);
    return *this;
}

Truth& Truth::add(std::string_view key, std::string_view text) {
    if (truth_fd() < 0) return *this;
    begin_value(key);
    line_ += '"';
    for (const unsigned char letter : text) {
        char escaped[8] = {static_cast<char>(letter)};
        if (letter < ' ' || letter == '"' || letter == '\\')
            snprintf(escaped, sizeof escaped, "\\u%04x", letter);
        line_ += escaped;
    }
    line_ += '"';
    return *this;
}

}  // namespace keel::gpusim
