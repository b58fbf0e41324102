#include "child.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <system_error>

namespace keel::cli {
namespace {

pid_t checked_fork() {
    const pid_t pid = fork();
    if (pid < 0) throw std::system_error(errno, std::generic_category(), "fork");
    return pid;
}

/// Nothing in a signal says whether it went to the launcher alone or to its whole process group
/// or job, as Ctrl-C, mpirun and schedulers send them. A second process, which nobody would aim
/// at, can tell: it has the signal too only in the second case.
class Witness {
public:
    Witness() {
        int ends[2];
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
            throw std::system_error(errno, std::generic_category(), "socketpair");
        pid_ = checked_fork();
        close(ends[pid_ == 0 ? 0 : 1]);
        socket_ = ends[pid_ == 0 ? 1 : 0];
        if (pid_ == 0) serve();
    }
    ~Witness() {
        kill(pid_, SIGKILL);
        waitpid(pid_, nullptr, 0);
        close(socket_);
    }
    Witness(const Witness&) = delete;
    Witness& operator=(const Witness&) = delete;

    [[nodiscard]] bool also_got(int signal) const {
        char byte = static_cast<char>(signal);
        return send(socket_, &byte, 1, MSG_NOSIGNAL) == 1 && read(socket_, &byte, 1) == 1 &&
               byte != 0;
    }

private:
    [[noreturn]] void serve() const {
        // Under another name, so that "pkill keel" counts as aimed at the launcher.
        const std::string words(
            std::istreambuf_iterator<char>(std::ifstream("/proc/self/cmdline").rdbuf()), {});
        std::memset(program_invocation_name, 0, words.size());
        prctl(PR_SET_NAME, "signal-witness");
        for (char byte = 0; read(socket_, &byte, 1) == 1;) {
            sigset_t wanted;
            sigemptyset(&wanted);
            sigaddset(&wanted, byte);
            const timespec patience{0,
                                    30'000'000};  // a scheduler signals one process after another
            byte = static_cast<char>(sigtimedwait(&wanted, nullptr, &patience) > 0);
            if (write(socket_, &byte, 1) != 1) break;
        }
        _exit(0);
    }

    pid_t pid_;
    int socket_;
};

/// Holds back the signals that the launcher handles while the program runs.
class HeldSignals {
public:
    HeldSignals() {
        sigemptyset(&held_);
        for (const int signal :
             {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU})
            sigaddset(&held_, signal);
        sigprocmask(SIG_BLOCK, &held_, &previous_);
        child_action_ = std::signal(SIGCHLD, SIG_DFL);  // if it is ignored, there is no status
    }
    ~HeldSignals() {
        for (const timespec now{}; sigtimedwait(&held_, nullptr, &now) > 0;) {
        }  // they were meant for the program
        restore();
    }
    HeldSignals(const HeldSignals&) = delete;
    HeldSignals& operator=(const HeldSignals&) = delete;

    void restore() const {
        std::signal(SIGCHLD, child_action_);
        sigprocmask(SIG_SETMASK, &previous_, nullptr);
    }
    [[nodiscard]] int next() const { return sigwaitinfo(&held_, nullptr); }

private:
    sigset_t held_{};
    sigset_t previous_{};
    sighandler_t child_action_;
};

}  // namespace

Outcome run_child(const std::string& path, const std::vector<std::string>& arguments,
                  const std::map<std::string, std::string>& variables) {
    std::vector<char*> argv;
    for (const std::string& argument : arguments)
        argv.push_back(const_cast<char*>(argument.c_str()));
    argv.push_back(nullptr);

    const HeldSignals signals;
    const Witness witness;
    int failure[2];  // carries the errno of a failed exec
    if (pipe2(failure, O_CLOEXEC) != 0)
        throw std::system_error(errno, std::generic_category(), "pipe");
    const pid_t child = checked_fork();
    if (child == 0) {
        for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
        signals.restore();
        execvp(path.c_str(), argv.data());
        const int error = errno;
        [[maybe_unused]] const ssize_t ignored = write(failure[1], &error, sizeof error);
        _exit(error == ENOENT ? 127 : 126);
    }
    Outcome outcome;
    close(failure[1]);
    [[maybe_unused]] const ssize_t ignored =
        read(failure[0], &outcome.start_error, sizeof outcome.start_error);
    close(failure[0]);

    int status = 0;
    while (waitpid(child, &status, WNOHANG) != child) {
        const int signal = signals.next();
        if (signal > 0 && signal != SIGCHLD &&
            (!witness.also_got(signal) || getpgid(child) != getpgrp()))
            kill(child, signal);
    }
    outcome.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    outcome.status = WIFSIGNALED(status) ? 128 + outcome.signal : WEXITSTATUS(status);
    return outcome;
}

}  // namespace keel::cli
