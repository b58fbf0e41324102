#include "guest.hpp"

#include <pthread.h>

#include <new>

namespace keel::runtime {
namespace {

constinit thread_local int depth = 0;

/// All but faults, and the usual requests to end where the program has no handler for them: those
/// must get through while a write hangs.
[[gnu::noinline]] sigset_t signals_to_defer() {
    sigset_t signals;
    sigfillset(&signals);
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS})
        sigdelset(&signals, fault);
    for (const int request : {SIGINT, SIGTERM})
        if (struct sigaction action{};
            sigaction(request, nullptr, &action) == 0 && action.sa_handler == SIG_DFL)
            sigdelset(&signals, request);
    return signals;
}

}  // namespace

Guest::Guest() {
    if (depth == 0) {
        const sigset_t deferred = signals_to_defer();
        pthread_sigmask(SIG_BLOCK, &deferred, &mask_);
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
    }
    ++depth;
}

Guest::~Guest() {
    if (--depth == 0) {
        pthread_setcancelstate(cancel_state_, nullptr);
        pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
    }
    errno = errno_;
}

bool Guest::interrupted() { return depth > 0; }

void defer_signals_in_fork() {
    alignas(Guest) static constinit thread_local char room[sizeof(Guest)] = {};
    const auto leave = [] {
        const int errno_of_fork = errno;
        std::launder(reinterpret_cast<Guest*>(room))->~Guest();
        errno = errno_of_fork;
    };
    pthread_atfork([] { new (room) Guest; }, leave, leave);
}

}  // namespace keel::runtime
