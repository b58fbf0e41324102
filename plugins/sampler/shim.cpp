// The program's side of signal_link.hpp. It is preloaded only if plugins.sampler.signal is set.
//
// A timer on a thread's CPU time fires only while that thread runs, so it interrupts no sleep. The
// signal is SIGURG, which is ignored by default: one that is still pending at an exec, or a program
// that resets its handlers, cannot kill the process.
#include <dlfcn.h>
#include <keel/plugin.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <ctime>

#include "signal_link.hpp"

extern "C" {
KEEL_EXPORT keel::sampler::SignalSlots keel_signal_samples{};
}

namespace keel::sampler {
namespace {

constexpr uint64_t ns_per_second = 1'000'000'000;

constinit uint64_t period_ns = 0;
constinit pthread_key_t exit_key{};
constinit thread_local timer_t own_timer [[gnu::tls_model("initial-exec")]] = nullptr;

void on_signal(int /*signal*/, siginfo_t* info, void* context) {
    if (info->si_code != SI_TIMER) return;
    const int program_errno = errno;
    const uint64_t index = __atomic_fetch_add(&keel_signal_samples.taken, 1, __ATOMIC_RELAXED);
    SignalSlot& slot = keel_signal_samples.slots[index % SignalSlots::count];
    __atomic_store_n(&slot.serial, 0, __ATOMIC_SEQ_CST);
    timespec now{};
    clock_gettime(CLOCK_BOOTTIME, &now);
    slot.tid = static_cast<uint64_t>(syscall(SYS_gettid));
    slot.time_ns =
        static_cast<uint64_t>(now.tv_sec) * ns_per_second + static_cast<uint64_t>(now.tv_nsec);
    slot.weight_ns = period_ns * static_cast<uint64_t>(1 + info->si_overrun);
    slot.registers = stacks::registers_in(*static_cast<const ucontext_t*>(context));
    // Unlike memcpy, this stops at the end of the stack.
    const iovec to{slot.stack.data(), slot.stack.size()};
    const iovec from{reinterpret_cast<void*>(slot.registers.sp), slot.stack.size()};
    slot.stack_bytes = static_cast<uint64_t>(
        std::max<ssize_t>(process_vm_readv(static_cast<pid_t>(slot.tid), &to, 1, &from, 1, 0), 0));
    __atomic_store_n(&slot.serial, index + 1, __ATOMIC_RELEASE);
    errno = program_errno;
}

void start_timer() {
    if (period_ns == 0) return;
    const int program_errno = errno;
    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = SIGURG;
    event._sigev_un._tid = static_cast<pid_t>(syscall(SYS_gettid));
    const timespec period{static_cast<time_t>(period_ns / ns_per_second),
                          static_cast<long>(period_ns % ns_per_second)};
    const itimerspec schedule{period, period};
    const bool has_timer = timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &own_timer) == 0;
    if (has_timer) timer_settime(own_timer, 0, &schedule, nullptr);
    pthread_setspecific(exit_key, has_timer ? &own_timer : nullptr);
    errno = program_errno;
}

[[gnu::constructor]] void on_load() {
    const char* period = secure_getenv(period_variable);
    struct sigaction action{};
    if (period == nullptr || sigaction(SIGURG, nullptr, &action) != 0 ||
        action.sa_handler != SIG_DFL ||
        pthread_key_create(&exit_key, [](void* /*timer*/) { timer_delete(own_timer); }) != 0)
        return;
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
    sigfillset(&action.sa_mask);
    sigaction(SIGURG, &action, nullptr);
    period_ns = std::strtoull(period, nullptr, 10);
    pthread_atfork(nullptr, nullptr, [] {
        keel_signal_samples.taken = 0;
        start_timer();
    });
    start_timer();
}

struct Start {
    void* (*body)(void*);
    void* argument;
};

void* begin_thread(void* stored) {
    const Start start = *static_cast<Start*>(stored);
    std::free(stored);
    start_timer();
    return start.body(start.argument);
}

}  // namespace
}  // namespace keel::sampler

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved
extern "C" KEEL_EXPORT int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                                          void* (*body)(void*), void* argument) noexcept {
    using keel::sampler::Start;
    const auto create =
        reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
    auto* start = static_cast<Start*>(std::malloc(sizeof(Start)));
    if (start == nullptr) return create(thread, attributes, body, argument);
    *start = {body, argument};
    const int error = create(thread, attributes, keel::sampler::begin_thread, start);
    if (error != 0) std::free(start);
    return error;
}
