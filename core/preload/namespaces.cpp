// unshare and setns, which refuse some namespaces to a process that has more than one thread.
// Sandboxes and container tools make these calls, and Keel's threads must not be the cause.
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <runtime/runtime.hpp>

namespace {

/// A call that was refused has had no effect, so it can be made again.
int call_alone_if_refused(long number, int first, int second) {
    const int program_errno = errno;
    int error = 0;
    const auto call = [&] { error = syscall(number, first, second) == 0 ? 0 : errno; };
    call();
    if (error == EINVAL || error == EUSERS) keel::runtime::without_own_threads(std::ref(call));
    errno = error != 0 ? error : program_errno;
    return error != 0 ? -1 : 0;
}

}  // namespace

extern "C" {
KEEL_EXPORT int unshare(int flags) noexcept { return call_alone_if_refused(SYS_unshare, flags, 0); }
KEEL_EXPORT int setns(int fd, int type) noexcept {
    return call_alone_if_refused(SYS_setns, fd, type);
}
}
