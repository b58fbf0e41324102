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
auto on_file_thread(Body body) {
    decltype(body()) result{};
    auto job = [&] { result = body(); };
    process().file_thread.run([](void* it) { (*static_cast<decltype(job)*>(it))(); }, &job);
    return result;
}

long open_file(const std::string& path, int flags) {
    return syscall(SYS_openat, AT_FDCWD, path.c_str(), O_CLOEXEC | flags, 0666);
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
    std::string text(4096, '\0');
    text.resize(on_file_thread([&]() -> size_t {
        const long fd = open_file(path, O_RDONLY | O_NONBLOCK);
        if (fd < 0) return 0;
        const long bytes = syscall(SYS_read, fd, text.data(), text.size());
        syscall(SYS_close, fd);
        return static_cast<size_t>(std::max(bytes, 0L));
    }));
    return text;
}

int write_small_file(const std::string& path, int flags, const std::string& text) {
    return on_file_thread([&] {
        const long fd = open_file(path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | flags);
        if (fd < 0) return errno;
        struct stat status{};
        syscall(SYS_fstat, fd, &status);
        errno = ENOSPC;  // what a short write means
        int error = 0;
        if (!within_file_size_limit(static_cast<uint64_t>(status.st_size) + text.size()))
            error = EFBIG;
        else if (syscall(SYS_write, fd, text.data(), text.size()) != std::ssize(text))
            error = errno;
        syscall(SYS_close, fd);
        if (error != 0 && (flags & O_EXCL) != 0) syscall(SYS_unlinkat, AT_FDCWD, path.c_str(), 0);
        return error;
    });
}

bool within_file_size_limit(uint64_t bytes) { return bytes <= limit_of(RLIMIT_FSIZE); }

HeldFile::HeldFile(std::string path, IfInherited if_inherited)
    : path_(std::move(path)), if_inherited_(if_inherited) {
    if (const int error = use(O_CREAT | O_EXCL, [](long) { return 0; }))
        throw std::system_error(error, std::generic_category(), path_);
}

void HeldFile::reopen() {
    use([](long) { return 0; });
}

bool HeldFile::deleted() const {
    return on_file_thread([this] {
        struct stat status{};
        if (still_ours()) return syscall(SYS_fstat, fd_, &status) == 0 && status.st_nlink == 0;
        return syscall(SYS_faccessat, AT_FDCWD, path_.c_str(), F_OK) != 0 && errno == ENOENT;
    });
}

int HeldFile::use(int flags, const std::function<int(long fd)>& body) {
    return on_file_thread([&] {
        if (!still_ours() && !open(flags)) return errno;
        const int result = body(fd_);
        const bool stays_open = if_inherited_ == IfInherited::keep ? FileThread::is_this_thread()
                                                                   : FileThread::has_own_table();
        if (!stays_open) syscall(SYS_close, std::exchange(fd_, -1));
        return result;
    });
}

bool HeldFile::open(int flags) {
    fd_ = open_file(path_, O_RDWR | O_NOFOLLOW | flags);
    if (fd_ < 0) return false;
    if (!FileThread::has_own_table()) fd_ = move_high(fd_);
    struct stat status{};
    syscall(SYS_fstat, fd_, &status);
    device_ = status.st_dev;
    inode_ = status.st_ino;
    return true;
}

bool HeldFile::still_ours() const {
    struct stat status{};
    return fd_ >= 0 && syscall(SYS_fstat, fd_, &status) == 0 && status.st_dev == device_ &&
           status.st_ino == inode_;
}

int AppendFile::append(std::span<iovec> parts) {
    return use([this, &parts](long fd) { return write(fd, parts); });
}

// Asking a network file system is slow, so one answer lasts for a small part of the room that it
// reported. The part is small because many processes may be using the same answer.
bool AppendFile::take_room(long fd, uint64_t bytes) {
    if (bytes > unchecked_bytes_) {
        const uint64_t room = room_on_disk(fd, content_);
        if (bytes > room) return false;
        unchecked_bytes_ = bytes + std::min<uint64_t>((room - bytes) / 1024, 16 << 20);
    }
    unchecked_bytes_ -= bytes;
    return true;
}

int AppendFile::write(long fd, std::span<iovec> parts) {
    uint64_t end = size_bytes_;
    for (const iovec& part : parts) end += part.iov_len;
    if (!within_file_size_limit(end)) return EFBIG;
    if (!take_room(fd, end - size_bytes_)) return margin_reached;

    for (uint64_t at = size_bytes_; at < end;) {
        const long result = syscall(SYS_pwritev, fd, parts.data(), parts.size(), at, 0);
        if (result < 0 && errno == EINTR) continue;
        if (result <= 0) {
            const int error = result < 0 ? errno : ENOSPC;
            syscall(SYS_ftruncate, fd, size_bytes_);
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
