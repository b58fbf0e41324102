#include "own_thread.hpp"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <base/threads.hpp>
#include <cerrno>
#include <runtime/inside.hpp>

#include "own_stack.hpp"

namespace keel::runtime {
namespace {
constinit cpu_set_t first_affinity{};
constinit size_t variable_bytes = 0;
}  // namespace

void prepare_threads() {
    sched_getaffinity(0, sizeof first_affinity, &first_affinity);
    variable_bytes = base::thread_variable_bytes();
}

bool start_thread(size_t stack_bytes, void* (*body)(void*), void* argument) {
    pthread_t thread{};
    bool started = false;
    on_own_stack(Stack::core, [&] {
        started = base::create_thread(thread, stack_bytes + variable_bytes, body, argument) == 0;
    });
    if (started) pthread_detach(thread);
    return started;
}

void set_up_own_thread(const char* name) {
    inside = Inside::core;
    keep_this_stack();
    syscall(SYS_prctl, PR_SET_NAME, name);
    if (CPU_COUNT(&first_affinity) > 0)
        syscall(SYS_sched_setaffinity, 0, sizeof first_affinity, &first_affinity);
}

void wait_until_gone(long tid) {
    while (syscall(SYS_tgkill, getpid(), tid, 0) == 0) usleep(50);
    // The thread loses its ID just before it leaves the process. The kernel does both under a lock
    // that this call waits for.
    syscall(SYS_getpriority, PRIO_PGRP, 0);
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
