#include "own_thread.hpp"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

namespace keel::runtime {
namespace {
constinit cpu_set_t first_affinity{};
}

void remember_affinity() { sched_getaffinity(0, sizeof first_affinity, &first_affinity); }

bool start_thread(void* (*body)(void*), void* argument) {
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);  // the new thread inherits it
    pthread_t thread{};
    const bool started = pthread_create(&thread, nullptr, body, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
    if (started) pthread_detach(thread);
    return started;
}

void settle_thread(const char* name) {
    syscall(SYS_prctl, PR_SET_NAME, name);
    if (CPU_COUNT(&first_affinity) > 0)
        syscall(SYS_sched_setaffinity, 0, sizeof first_affinity, &first_affinity);
}

void sleep_while(std::atomic<uint32_t>& word, uint32_t value, const timespec* timeout) {
    syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, timeout, nullptr, 0);
}

void wake_sleeper(std::atomic<uint32_t>& word) {
    const int saved_errno = errno;
    syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1, nullptr, nullptr, 0);
    errno = saved_errno;
}

}  // namespace keel::runtime
