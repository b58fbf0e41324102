#include "file.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "process.hpp"

namespace keel::runtime {
namespace {

rlim_t limit_of(int resource) {
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    syscall(SYS_prlimit64, 0, resource, nullptr, &limit);
    return limit.rlim_cur;
}

/// `body` makes bare system calls. A wrapper of `open` or `write`, as in an I/O profiler, calls
/// dlsym on first use, and the thread that waits here may be in a constructor, with dlsym's lock.
template <class Body>
auto by_clerk(Body body) {
    decltype(body()) result{};
    auto job = [&] { result = body(); };
    process().clerk.run([](void* it) { (*static_cast<decltype(job)*>(it))(); }, &job);
    return result;
}

long move_high(long fd) {
    const rlim_t first = std::min<rlim_t>(limit_of(RLIMIT_NOFILE), 1024) * 7 / 8;
    const long high = syscall(SYS_fcntl, fd, F_DUPFD_CLOEXEC, first);
    if (high < 0) return fd;
    syscall(SYS_close, fd);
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
    if (const int error = open_and_write(O_CREAT | O_EXCL, {}))
        throw std::system_error(error, std::generic_category(), path_);
}

int AppendFile::append(std::span<iovec> parts) { return open_and_write(0, parts); }

bool AppendFile::deleted() const {
    return by_clerk([this] {
        struct stat status{};
        if (still_ours()) return syscall(SYS_fstat, fd_, &status) == 0 && status.st_nlink == 0;
        return syscall(SYS_faccessat, AT_FDCWD, path_.c_str(), F_OK) != 0 && errno == ENOENT;
    });
}

int AppendFile::open_and_write(int flags, std::span<iovec> parts) {
    return by_clerk([&] {
        if (!still_ours() && !open(flags)) return errno;
        const int error = write(parts);
        if (!Clerk::is_this_thread()) syscall(SYS_close, std::exchange(fd_, -1));
        return error;
    });
}

bool AppendFile::open(int flags) {
    fd_ = syscall(SYS_openat, AT_FDCWD, path_.c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW | flags,
                  0666);
    if (fd_ < 0) return false;
    fd_ = move_high(fd_);
    struct stat status{};
    syscall(SYS_fstat, fd_, &status);
    device_ = status.st_dev;
    inode_ = status.st_ino;
    return true;
}

bool AppendFile::still_ours() const {
    struct stat status{};
    return syscall(SYS_fstat, fd_, &status) == 0 && status.st_dev == device_ &&
           status.st_ino == inode_;
}

int AppendFile::write(std::span<iovec> parts) {
    uint64_t end = size_bytes_;
    for (const iovec& part : parts) end += part.iov_len;
    if (!within_file_size_limit(end)) return EFBIG;

    for (uint64_t at = size_bytes_; at < end;) {
        const long result = syscall(SYS_pwritev, fd_, parts.data(), parts.size(), at, 0);
        if (result < 0 && errno == EINTR) continue;
        if (result <= 0) {
            const int error = result < 0 ? errno : ENOSPC;
            syscall(SYS_ftruncate, fd_, size_bytes_);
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
