#include "file_thread.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "own_thread.hpp"

namespace keel::runtime {
namespace {

constinit thread_local bool is_file_thread = false;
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

bool FileThread::is_this_thread() { return is_file_thread; }
bool FileThread::has_own_table() { return left_table; }

void FileThread::hold() {
    const std::lock_guard lock(mutex_);
    const auto body = [](void* self) -> void* {
        static_cast<FileThread*>(self)->serve();
        return nullptr;
    };
    if (holders_++ == 0) running_ = start_thread(stack_bytes, body, this);
}

void FileThread::release() {
    const std::lock_guard lock(mutex_);
    if (--holders_ > 0 || !running_) return;
    post(nullptr, nullptr);
    wait_until_gone(tid_);
    running_ = false;
}

void FileThread::run(void (*job)(void*), void* user) {
    const std::lock_guard lock(mutex_);
    if (!running_) return job(user);
    post(job, user);
}

void FileThread::post(void (*job)(void*), void* user) {
    job_ = job;
    user_ = user;
    has_job_ = 1;
    wake_sleeper(has_job_);
    while (has_job_ == 1) sleep_while(has_job_, 1);
}

void FileThread::serve() {
    is_file_thread = true;
    tid_ = syscall(SYS_gettid);
    set_up_own_thread(name_);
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
