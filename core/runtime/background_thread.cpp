#include "background_thread.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "contexts.hpp"
#include "critical_section.hpp"
#include "own_thread.hpp"
#include "process.hpp"
#include "timers.hpp"

namespace keel::runtime {
namespace {

/// Ticks start close together, since the clock's rate is first known only over a short span.
constexpr uint64_t first_tick_ns = 1'000'000;
/// This is also how long the background thread may outlive the last producer.
constexpr uint64_t longest_tick_ns = 250'000'000;
/// How often partly filled chunks are copied to the log. A node that is wiped loses a second at
/// most.
constexpr uint64_t live_copy_ns = 1'000'000'000 - longest_tick_ns;
constexpr uint64_t longest_exit_ns = 1'000'000'000;
/// It is large because the plugins' subscribers and timers run on this thread.
constexpr size_t stack_bytes = 2 << 20;

constinit thread_local bool is_background_thread = false;

}  // namespace

bool BackgroundThread::is_this_thread() { return is_background_thread; }

void BackgroundThread::add_producer() {
    const std::lock_guard lock(mutex_);
    ++producers_;
    if (!running_ && !suspended_) start();
}

// The timers' file thread starts here too. To start a thread allocates, and if the background
// thread did that, the C library would reserve 64 MB of address space for its heap.
void BackgroundThread::start() {
    const auto body = [](void* self) -> void* {
        static_cast<BackgroundThread*>(self)->run();
        return nullptr;
    };
    process_.file_thread.hold();
    process_.timer_file_thread.hold();
    tid_ = 0;
    running_ = start_thread(stack_bytes, body, this);
    if (!running_) release_file_threads();  // producers then write for themselves
    set_background_thread_running(true);
}

bool BackgroundThread::suspend() {
    if (is_this_thread() || getpid() != pid_) return false;  // a child of vfork has no threads
    {
        const std::lock_guard lock(mutex_);
        // The ID of a thread that ended long ago may be another's by now.
        if (!running_ && (tid_ == 0 || clock::now_ns() - retired_ns_ > longest_exit_ns))
            return false;
        suspended_ = true;
    }
    while (tid_ == 0) usleep(50);
    wake();
    wait_until_gone(tid_);
    return true;
}

void BackgroundThread::end_threads() {
    const std::lock_guard alone(suspending_);
    suspend();
}

bool BackgroundThread::without_threads(const std::function<void()>& body) {
    const std::lock_guard alone(suspending_);
    if (!suspend()) return false;
    body();

    const std::lock_guard lock(mutex_);
    suspended_ = false;
    if (producers_ > 0) start();
    return true;
}

void BackgroundThread::remove_producer() {
    const std::lock_guard lock(mutex_);
    --producers_;
}

bool BackgroundThread::should_retire() {
    const std::lock_guard lock(mutex_);
    running_ = producers_ > 0 && !suspended_;
    if (running_) return false;
    set_background_thread_running(false);
    retired_ns_ = clock::now_ns();
    return true;
}

void BackgroundThread::wake() {
    if (woken_.load(std::memory_order_relaxed) == 0 && woken_.exchange(1) == 0)
        wake_sleeper(woken_);
}

void BackgroundThread::sleep_until(uint64_t deadline_ns) {
    const uint64_t ns = deadline_ns - std::min(deadline_ns, clock::now_ns());
    const timespec timeout{0, static_cast<long>(ns)};
    sleep_while(woken_, 0, &timeout);
    woken_ = 0;
}

void BackgroundThread::run() {
    is_background_thread = true;
    tid_ = syscall(SYS_gettid);
    set_up_own_thread("keel-drain");

    uint64_t interval_ns = first_tick_ns;
    uint64_t copied_ns = clock::now_ns();
    uint64_t tick_ns = copied_ns + interval_ns;
    TimerSchedule timers;
    for (bool retiring = false; !retiring;) {
        uint64_t due_ns = std::min(tick_ns, timers.run_due(clock::now_ns()));
        for (const Batches& batches : process_.batches) due_ns = std::min(due_ns, batches.due_ns());
        sleep_until(due_ns);
        const uint64_t now_ns = clock::now_ns();
        const bool tick = now_ns >= tick_ns;
        retiring = (tick || suspended_) && should_retire();
        const bool copy_live = tick && now_ns - copied_ns >= live_copy_ns;
        if (copy_live) copied_ns = now_ns;
        if (tick) {
            interval_ns = std::min(2 * interval_ns, longest_tick_ns);
            tick_ns = now_ns + interval_ns;
        }
        in_critical_section([&] {
            if (tick) count_pending_losses();
            if (Trace* trace = process_.trace)
                tick ? trace->tick(copy_live) : trace->write_sealed_chunks();
            for (uint32_t i = 0; i < KEEL_MAX_CONTEXTS; ++i)
                if (process_.batches[i].take_request(now_ns, retiring))
                    process_.batches[i].deliver(context_at(i));
        });
    }
    release_file_threads();
    inside = Inside::program;  // the last thread to end runs the program's exit handlers
}

void BackgroundThread::release_file_threads() {
    process_.timer_file_thread.release();
    process_.file_thread.release();
}

}  // namespace keel::runtime
