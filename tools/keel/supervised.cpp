#include "supervised.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <system_error>

namespace keel::cli {
namespace {

template <class GivesUp>
WaitStatus wait_until(pid_t child, uint64_t seconds, GivesUp gives_up) {
    using Clock = std::chrono::steady_clock;
    const auto deadline = Clock::now() + std::chrono::seconds(seconds);
    for (; Clock::now() < deadline && !gives_up(); usleep(2000))
        if (int status = 0; waitpid(child, &status, WNOHANG) == child) return status;
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    return std::nullopt;
}

/// A subreaper inherits the children of each that it kills, so this goes on until none is left.
void kill_descendants() {
    for (bool found = true; found && waitpid(-1, nullptr, WNOHANG | __WALL) >= 0;) {
        found = false;
        std::error_code ignored;
        for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
            const auto pid =
                static_cast<pid_t>(std::strtol(entry.path().filename().c_str(), nullptr, 10));
            const pid_t ended = pid > 0 ? waitpid(pid, nullptr, WNOHANG | __WALL) : -1;
            found |= ended >= 0;  // it fails for all but our own children
            if (ended != 0) continue;
            kill(pid, SIGKILL);
            waitpid(pid, nullptr, __WALL);
        }
    }
}

/// This is a process of its own, since the caller may have other children, and may be killed.
[[noreturn]] void supervise(const std::function<void()>& body, uint64_t seconds, pid_t caller,
                            WaitStatus& wait_status) {
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, nullptr);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    const pid_t child = fork();
    if (child == 0) {
        sigemptyset(&signals);
        sigprocmask(SIG_SETMASK, &signals, nullptr);
        body();
    }
    if (child <= 0) _exit(errno);
    wait_status = wait_until(child, seconds, [caller] { return getppid() != caller; });
    kill_descendants();
    _exit(0);
}

}  // namespace

WaitStatus run_supervised(const std::function<void()>& body, uint64_t seconds) {
    std::signal(SIGCHLD, SIG_DFL);  // if it is ignored, a child leaves no status
    static void* const shared = mmap(nullptr, sizeof(WaitStatus), PROT_READ | PROT_WRITE,
                                     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) throw std::bad_alloc();
    WaitStatus& wait_status = *new (shared) WaitStatus;
    std::fflush(nullptr);
    const pid_t caller = getpid();
    const pid_t supervisor = fork();
    if (supervisor == 0) supervise(body, seconds, caller, wait_status);
    int status = 0;
    if (supervisor < 0 || waitpid(supervisor, &status, 0) != supervisor)
        throw std::system_error(errno, std::generic_category(), "fork");
    if (!WIFEXITED(status)) return status;
    if (status != 0) throw std::system_error(WEXITSTATUS(status), std::generic_category(), "fork");
    return wait_status;
}

WaitStatus wait_or_kill(pid_t child, uint64_t seconds) {
    return wait_until(child, seconds, [] { return false; });
}

std::string wait_status_text(WaitStatus wait_status, uint64_t seconds) {
    if (!wait_status) return fmt::format("hung for {} second{}", seconds, seconds == 1 ? "" : "s");
    if (!WIFEXITED(*wait_status))
        return fmt::format("crashed ({})", strsignal(WTERMSIG(*wait_status)));
    return *wait_status == 0
               ? ""
               : fmt::format("ended the process with status {}", WEXITSTATUS(*wait_status));
}

}  // namespace keel::cli
