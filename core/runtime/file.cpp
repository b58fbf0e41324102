#include "file.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace keel::runtime {
namespace {

rlim_t limit_of(int resource) {
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

int move_high(int fd) {
    const auto first = static_cast<int>(std::min<rlim_t>(limit_of(RLIMIT_NOFILE), 1024) * 7 / 8);
    const int high = fcntl(fd, F_DUPFD_CLOEXEC, first);
    if (high < 0) return fd;
    ::close(fd);
    return high;
}

}  // namespace

std::string read_small_file(const std::string& path) {
    const int fd = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) return {};
    std::string text(4096, '\0');
    text.resize(static_cast<size_t>(std::max<ssize_t>(read(fd, text.data(), text.size()), 0)));
    close(fd);
    return text;
}

bool within_file_size_limit(uint64_t bytes) { return bytes <= limit_of(RLIMIT_FSIZE); }

AppendFile::AppendFile(std::string path) : path_(std::move(path)) {
    if (!open(O_CREAT | O_EXCL)) throw std::system_error(errno, std::generic_category(), path_);
}

bool AppendFile::open(int flags) {
    fd_ = ::open(path_.c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW | flags, 0666);
    if (fd_ < 0) return false;
    fd_ = move_high(fd_);
    struct stat status{};
    fstat(fd_, &status);
    device_ = status.st_dev;
    inode_ = status.st_ino;
    return true;
}

bool AppendFile::still_ours() const {
    struct stat status{};
    return fstat(fd_, &status) == 0 && status.st_dev == device_ && status.st_ino == inode_;
}

bool AppendFile::deleted() const {
    struct stat status{};
    if (still_ours()) return fstat(fd_, &status) == 0 && status.st_nlink == 0;
    return lstat(path_.c_str(), &status) != 0 && errno == ENOENT;
}

void AppendFile::close() {
    if (still_ours()) ::close(fd_);
    fd_ = -1;
}

int AppendFile::append(std::span<iovec> parts) {
    uint64_t end = size_bytes_;
    for (const iovec& part : parts) end += part.iov_len;
    if (!within_file_size_limit(end)) return EFBIG;
    if (!still_ours() && !open(0)) return errno;

    for (uint64_t at = size_bytes_; at < end;) {
        const ssize_t result =
            pwritev(fd_, parts.data(), static_cast<int>(parts.size()), static_cast<off_t>(at));
        if (result < 0 && errno == EINTR) continue;
        if (result <= 0) {
            const int error = result < 0 ? errno : ENOSPC;
            [[maybe_unused]] const int ignored = ftruncate(fd_, static_cast<off_t>(size_bytes_));
            return error;
        }
        auto written = static_cast<size_t>(result);
        at += written;
        for (; !parts.empty() && written >= parts.front().iov_len; parts = parts.subspan(1))
            written -= parts.front().iov_len;
        if (parts.empty()) break;
        parts.front().iov_base = static_cast<char*>(parts.front().iov_base) + written;
        parts.front().iov_len -= written;
    }
    size_bytes_ = end;
    return 0;
}

}  // namespace keel::runtime
