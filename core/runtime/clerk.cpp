#include "clerk.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "own_thread.hpp"

namespace keel::runtime {
namespace {

constinit thread_local bool is_clerk = false;
constinit thread_local bool left_table = false;

constexpr size_t stack_bytes = 256 << 10;

/// Gives this thread an empty table. Before Linux 5.9, or in a sandbox that refuses the call, the
/// thread stays with the program's.
void leave_descriptor_table() {
    constexpr long close_range = 436;  // on every architecture; older headers lack the name
    constexpr unsigned unshare_first = 2;
    left_table = syscall(close_range, 0, UINT_MAX, unshare_first) == 0;
}

}  // namespace

bool Clerk::is_this_thread() { return is_clerk; }
bool Clerk::has_own_table() { return left_table; }

void Clerk::hold() {
    const std::lock_guard lock(mutex_);
    const auto body = [](void* self) -> void* {
        static_cast<Clerk*>(self)->serve();
        return nullptr;
    };
    if (holders_++ == 0) running_ = start_thread(stack_bytes, body, this);
}

void Clerk::release() {
    const std::lock_guard lock(mutex_);
    if (--holders_ > 0 || !running_) return;
    post(nullptr, nullptr);
    wait_until_gone(tid_);
    running_ = false;
}

void Clerk::run(void (*job)(void*), void* user) {
    const std::lock_guard lock(mutex_);
    if (!running_) return job(user);
    post(job, user);
}

void Clerk::post(void (*job)(void*), void* user) {
    job_ = job;
    user_ = user;
    has_job_ = 1;
    wake_sleeper(has_job_);
    while (has_job_ == 1) sleep_while(has_job_, 1);
}

void Clerk::serve() {
    is_clerk = true;
    tid_ = syscall(SYS_gettid);
    settle_thread(name_);
    leave_descriptor_table();
    for (bool is_last = false; !is_last;) {
        while (has_job_ == 0) sleep_while(has_job_, 0);
        is_last = job_ == nullptr;
        if (!is_last) job_(user_);
        has_job_ = 0;
        wake_sleeper(has_job_);
    }
}

}  // namespace keel::runtime
