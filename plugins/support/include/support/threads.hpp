// Threads inside someone else's process.
#pragma once

#include <pthread.h>

#include <csignal>
#include <memory>
#include <thread>

namespace keel::support {

/// A thread that none of the program's signals is delivered to. `name` has at most 15 characters.
template <class Body>
std::thread start_thread(const char* name, Body body) {
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);  // the new thread inherits it
    const auto restore = [](sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); };
    const std::unique_ptr<sigset_t, decltype(restore)> restorer(&previous, restore);
    return std::thread([name, body] {
        pthread_setname_np(pthread_self(), name);
        body();
    });
}

}  // namespace keel::support
