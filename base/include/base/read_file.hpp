// Reads a file whose name a user gave, without ever waiting for one that is no file.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <string>

namespace keel::base {

struct FileText {
    std::string text;
    const char* fault = nullptr;
};

/// Stops soon after `max_bytes`, so a longer text means a longer file. Of the devices it takes only
/// /dev/null. A pipe gives its text once, so allow one only where a single process reads it.
inline FileText read_file(const std::string& path, size_t max_bytes, bool allow_pipe = false) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) return {{}, std::strerror(errno)};
    const bool is_pipe = S_ISFIFO(status.st_mode);
    if (S_ISDIR(status.st_mode)) return {{}, "it is a directory"};
    if (is_pipe && !allow_pipe) return {{}, "it is a pipe, which only one process could read"};
    if (!is_pipe && !S_ISREG(status.st_mode) && path != "/dev/null")
        return {{}, "it is a device or a socket, not a file"};

    const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC | (is_pipe ? O_NONBLOCK : 0));
    if (fd < 0) return {{}, std::strerror(errno)};
    if (is_pipe) fcntl(fd, F_SETFL, 0);  // waits for a writer's text, but not for a writer
    FileText file;
    char block[4096];
    for (ssize_t bytes = 1; bytes != 0 && !file.fault && file.text.size() <= max_bytes;) {
        bytes = read(fd, block, sizeof block);
        if (bytes >= 0) file.text.append(block, static_cast<size_t>(bytes));
        if (bytes < 0 && errno != EINTR) file.fault = std::strerror(errno);
    }
    close(fd);
    if (is_pipe && file.text.empty()) file.fault = "it is a pipe that nothing writes to";
    return file;
}

}  // namespace keel::base
