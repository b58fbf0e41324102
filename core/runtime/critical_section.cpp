#include "critical_section.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <new>

namespace keel::runtime {
namespace {

constinit thread_local int depth = 0;

/// By the bare system call, whose structure takes a tenth of the stack that the C library's do.
bool has_default_action(int signal) {
    std::array<uint64_t, 4> action{};  // the handler comes first
    return syscall(SYS_rt_sigaction, signal, nullptr, action.data(), sizeof(uint64_t)) == 0 &&
           action[0] == reinterpret_cast<uintptr_t>(SIG_DFL);
}

/// All but faults, and the usual requests to end where the program has no handler for them: those
/// must get through while a write hangs.
[[gnu::noinline]] sigset_t signals_to_defer() {
    sigset_t signals;
    sigfillset(&signals);
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS})
        sigdelset(&signals, fault);
    for (const int request : {SIGINT, SIGTERM})
        if (has_default_action(request)) sigdelset(&signals, request);
    return signals;
}

}  // namespace

CriticalSection::CriticalSection(Inside now) {
    if (depth == 0) {
        const sigset_t deferred = signals_to_defer();
        pthread_sigmask(SIG_BLOCK, &deferred, &mask_);
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
    }
    ++depth;
    inside = now;
}

CriticalSection::~CriticalSection() {
    inside = outer_;  // before the deferred signals arrive
    if (--depth == 0) {
        pthread_setcancelstate(cancel_state_, nullptr);
        pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
    }
    errno = errno_;
}

bool CriticalSection::interrupted() { return depth > 0; }

void defer_signals_in_fork() {
    alignas(CriticalSection) static constinit thread_local char room[sizeof(CriticalSection)] = {};
    const auto leave = [] {
        const int errno_of_fork = errno;
        std::launder(reinterpret_cast<CriticalSection*>(room))->~CriticalSection();
        errno = errno_of_fork;
    };
    // The fork handlers of the program run meanwhile, and may record.
    pthread_atfork([] { new (room) CriticalSection(inside); }, leave, leave);
}

}  // namespace keel::runtime
