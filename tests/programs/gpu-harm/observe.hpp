// What the HSA and the HIP program share: abrupt endings, and measures of what a step takes.
#pragma once

#include <dlfcn.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <functional>
#include <string>

/// Ends the process so that no handler or destructor runs.
[[noreturn]] inline void end_by(const std::string& ending) {
    if (ending == "exec") execl("/bin/true", "true", nullptr);
    if (ending == "kill") raise(SIGKILL);
    _exit(0);
}

/// Runs a step on a painted stack, with a failed dlopen before it. Prints a line of JSON with the
/// bytes that it used, errno, and whether dlerror still tells of that failure.
inline void observe(const char* name, std::function<void()> step) {
    constexpr char paint = 0x5a;
    alignas(64) static char stack[1 << 20];
    static std::function<void()> current;
    static int errno_after = 0;
    current = std::move(step);
    memset(stack, paint, sizeof stack);
    ucontext_t caller;
    ucontext_t fiber;
    getcontext(&fiber);
    fiber.uc_stack = {stack, 0, sizeof stack};
    fiber.uc_link = &caller;
    void (*const body)() = [] {
        errno = EDOM;
        current();
        errno_after = errno;
    };
    makecontext(&fiber, body, 0);
    (void)dlopen("/no/such/library", RTLD_NOW);
    swapcontext(&caller, &fiber);
    const char* error = dlerror();
    const char* deepest = std::find_if(stack, std::end(stack), [](char c) { return c != paint; });
    printf("{\"step\":\"%s\",\"stack\":%td,\"errno\":%d,\"dlerror\":\"%s\"}\n", name,
           std::end(stack) - deepest, errno_after, error != nullptr ? error : "");
}
