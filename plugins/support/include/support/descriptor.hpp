// A file descriptor that lives among a program's own.
#pragma once

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <utility>

namespace keel::support {

/// Close-on-exec, and numbered out of the program's way. The program may still close it and reuse
/// the number, so ask `is_intact` before each use.
class Descriptor {
public:
    /// Takes over `fd`, or throws the errno of the call `what` if that is negative.
    Descriptor(int fd, const char* what) {
        if (fd < 0) throw std::system_error(errno, std::generic_category(), what);
        fd_ = fcntl(fd, F_DUPFD_CLOEXEC, lowest_number());
        const int error = errno;
        close(fd);
        if (fd_ < 0) throw std::system_error(error, std::generic_category(), what);
        fcntl(fd_, F_SETSIG, mark);
    }
    Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    ~Descriptor() { release(); }

    [[nodiscard]] int fd() const { return fd_; }
    [[nodiscard]] bool is_intact() const { return fcntl(fd_, F_GETSIG) == mark; }

    /// Safe in a forked child.
    void release() {
        if (is_intact()) close(fd_);
        fd_ = -1;
    }

private:
    // fstat cannot tell a KFD stream from an eventfd or an epoll: they all share one inode. So the
    // open file is marked with an O_ASYNC signal that no program would choose, and is never sent.
    static constexpr int mark = SIGSTOP;

    /// The last quarter of the first 1,024: a higher number would only grow the process's table.
    static int lowest_number() {
        rlimit limit{};
        getrlimit(RLIMIT_NOFILE, &limit);
        return static_cast<int>(std::min<rlim_t>(limit.rlim_cur, 1024) * 3 / 4);
    }

    int fd_ = -1;
};

}  // namespace keel::support
