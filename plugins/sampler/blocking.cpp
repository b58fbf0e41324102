#include "blocking.hpp"

#include <linux/futex.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>

#include "proc_file.hpp"

namespace keel::sampler {
namespace {

keel_activity activity_at_descriptor(const std::string& folder, uint64_t descriptor) {
    struct stat status{};
    if (stat((folder + "/fd/" + std::to_string(descriptor)).c_str(), &status) != 0)
        return KEEL_WAITING_FOR_OTHER;
    return S_ISREG(status.st_mode) || S_ISBLK(status.st_mode) ? KEEL_WAITING_FOR_FILE
                                                              : KEEL_WAITING_FOR_MESSAGE;
}

}  // namespace

std::optional<Blocking> Blocking::from(std::string_view line) {
    if (line.empty() || line.starts_with("running")) return {};
    Blocking found;
    if (line.starts_with('-')) {
        take_until(line, ' ');
    } else {
        constexpr int further_arguments = 3;
        found.call = take_number(line);
        found.first_argument = take_number(line, 16);
        found.second_argument = take_number(line, 16);
        found.third_argument = take_number(line, 16);
        for (int i = 0; i < further_arguments; ++i) take_until(line, ' ');
    }
    found.registers.sp = take_number(line, 16);
    found.registers.pc = take_number(line, 16, '\n');
    return found.registers.sp != 0 ? std::optional(found) : std::nullopt;
}

/// A join waits for the kernel to clear a word that holds the thread's ID. Unlike the futex of a
/// mutex or a condition variable within a process, that one is not private.
uint32_t Blocking::joined_thread() const {
    const uint32_t operation = static_cast<uint32_t>(second_argument) & ~FUTEX_CLOCK_REALTIME;
    return call == SYS_futex && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET)
               ? static_cast<uint32_t>(third_argument)
               : 0;
}

keel_activity Blocking::activity(const std::string& folder) const {
    const auto is_among = [this](std::initializer_list<uint64_t> calls) {
        return std::ranges::find(calls, call) != calls.end();
    };
    const bool selects = is_among({SYS_select, SYS_pselect6});
    const bool polls = is_among({SYS_poll, SYS_ppoll});
    // Python before 3.11 sleeps in a select with no descriptors.
    if (is_among({SYS_nanosleep, SYS_clock_nanosleep}) || (selects && first_argument == 0) ||
        (polls && second_argument == 0))
        return KEEL_SLEEPING;
    if (is_among({SYS_futex, SYS_semop, SYS_semtimedop, SYS_flock, SYS_fcntl}))
        return KEEL_WAITING_FOR_LOCK;
    if (is_among({SYS_wait4, SYS_waitid, SYS_vfork})) return KEEL_WAITING_FOR_CHILD;
    if (selects || polls ||
        is_among({SYS_epoll_wait, SYS_epoll_pwait, SYS_accept, SYS_accept4, SYS_connect,
                  SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg, SYS_sendto, SYS_sendmsg, SYS_msgrcv,
                  SYS_mq_timedreceive}))
        return KEEL_WAITING_FOR_MESSAGE;
    if (is_among({SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_sendfile, SYS_splice}))
        return activity_at_descriptor(folder, first_argument);
    if (is_among({SYS_pread64,   SYS_pwrite64,   SYS_preadv,     SYS_pwritev,   SYS_fsync,
                  SYS_fdatasync, SYS_sync,       SYS_syncfs,     SYS_msync,     SYS_open,
                  SYS_openat,    SYS_close,      SYS_newfstatat, SYS_stat,      SYS_fstat,
                  SYS_statx,     SYS_getdents64, SYS_rename,     SYS_renameat,  SYS_unlink,
                  SYS_unlinkat,  SYS_mkdir,      SYS_ftruncate,  SYS_fallocate, SYS_io_getevents}))
        return KEEL_WAITING_FOR_FILE;
    return KEEL_WAITING_FOR_OTHER;
}

}  // namespace keel::sampler
