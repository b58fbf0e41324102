#include "child.hpp"

#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <system_error>

#include "signal_relay.hpp"

namespace keel::cli {
namespace {

/// An alarm that was set before keel started would have survived an exec, but does not a fork.
class Timers {
public:
    /// Stops the launcher's own.
    Timers() {
        const itimerval off{};
        for (size_t i = 0; i < kinds.size(); ++i) setitimer(kinds[i], &off, &values_[i]);
    }
    void start() const {
        for (size_t i = 0; i < kinds.size(); ++i) setitimer(kinds[i], &values_[i], nullptr);
    }

private:
    static constexpr std::array kinds{ITIMER_REAL, ITIMER_VIRTUAL, ITIMER_PROF};
    std::array<itimerval, kinds.size()> values_{};
};

/// Keeps the child from starting the program until the launcher is ready, and carries back the
/// errno of a failed exec.
class StartBarrier {
public:
    StartBarrier() {
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends_) != 0)
            throw std::system_error(errno, std::generic_category(), "socketpair");
    }
    ~StartBarrier() { close_ends(); }
    StartBarrier(const StartBarrier&) = delete;
    StartBarrier& operator=(const StartBarrier&) = delete;

    void close_ends() const {
        close(ends_[launcher_end]);
        close(ends_[child_end]);
    }
    void open() const { send(ends_[launcher_end], "", 1, MSG_NOSIGNAL); }
    /// False if the launcher gave up.
    [[nodiscard]] bool wait_until_open() const {
        close(ends_[launcher_end]);
        char byte = 0;
        return recv(ends_[child_end], &byte, 1, 0) == 1;
    }
    void report(int error) const { send(ends_[child_end], &error, sizeof error, MSG_NOSIGNAL); }
    [[nodiscard]] int reported_error() const {
        int error = 0;
        recv(ends_[launcher_end], &error, sizeof error, MSG_DONTWAIT);
        return error;
    }

private:
    enum { launcher_end, child_end };
    int ends_[2] = {};
};

[[noreturn]] void become(const Invocation& invocation, const StartBarrier& start_barrier) {
    std::vector<char*> argv;
    for (const std::string& argument : invocation.arguments)
        argv.push_back(const_cast<char*>(argument.c_str()));
    argv.push_back(nullptr);
    for (const auto& [name, value] : invocation.variables) setenv(name.c_str(), value.c_str(), 1);
    execvp(invocation.path.c_str(), argv.data());
    const int error = errno;
    start_barrier.report(error);
    _exit(error == ENOENT ? 127 : 126);
}

/// Returns the status of wait4. `error_pipe` is null if the launcher keeps standard error.
int await_end(pid_t program, SignalRelay& relay, InheritedDescriptors* error_pipe, rusage& usage) {
    int stop_signal = 0;  // of a stop that the launcher has not yet followed
    while (true) {
        for (int status = 0;
             wait4(program, &status, WNOHANG | WUNTRACED | WCONTINUED, &usage) > 0;) {
            if (WIFEXITED(status) || WIFSIGNALED(status)) return status;
            stop_signal = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
        }
        if (stop_signal != 0 && !relay.is_busy()) {
            relay.stop_like_program(stop_signal);
            stop_signal = 0;
        } else if (error_pipe != nullptr && error_pipe->holds_error_pipe()) {
            error_pipe->release_error_pipe_after(program);
            relay.wait(InheritedDescriptors::look_interval);
        } else {
            relay.wait({});
        }
    }
}

sigset_t set_of(int signal) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    return set;
}

std::string_view farewell_text;

void say_farewell(int signal) {
    [[maybe_unused]] const ssize_t ignored =
        write(STDERR_FILENO, farewell_text.data(), farewell_text.size());
    die_of(signal);
}

}  // namespace

Launcher::Launcher(InheritedDescriptors descriptors) : descriptors_(std::move(descriptors)) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &inherited_mask_);
    inherited_child_action_ = std::signal(SIGCHLD, SIG_DFL);  // if ignored, there is no status
}

Outcome Launcher::run(const Invocation& invocation, ProgramObserver& observer) {
    const StartBarrier start_barrier;
    const Timers timers;
    const pid_t program = fork();
    if (program < 0) throw std::system_error(errno, std::generic_category(), "fork");
    if (program == 0) {
        if (!start_barrier.wait_until_open()) _exit(126);
        timers.start();
        std::signal(SIGCHLD, inherited_child_action_);
        sigprocmask(SIG_SETMASK, &inherited_mask_, nullptr);
        become(invocation, start_barrier);
    }

    // The witness starts second, so that it sees no signal for the group that the program missed.
    SignalProbe probe(program, [&] {
        start_barrier.close_ends();
        descriptors_.close_all();
    });
    SignalRelay relay(program, probe);
    if (invocation.is_last) descriptors_.release();
    start_barrier.open();
    const bool may_release_error = invocation.is_last && !invocation.prints_summary;
    rusage usage{};
    observer.program_started(program);
    const int status =
        await_end(program, relay, may_release_error ? &descriptors_ : nullptr, usage);
    observer.program_ended(usage);
    take_pending_signals();  // they were meant for the program

    const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    return {signal != 0 ? 128 + signal : WEXITSTATUS(status), signal,
            start_barrier.reported_error()};
}

void Launcher::allow_interruption(const Outcome& outcome,
                                  const std::string& interruption_message) const {
    // A scheduler may have reached the program first, and the launcher only after its end.
    if (outcome.signal != 0 && outcome.signal != SIGINT) {
        const sigset_t late = set_of(outcome.signal);
        const timespec no_wait{};
        sigtimedwait(&late, nullptr, &no_wait);
    }
    static const std::string& kept =
        *new std::string(interruption_message);  // a signal may come during exit
    farewell_text = kept;

    sigset_t allowed;
    sigemptyset(&allowed);
    for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
        struct sigaction action{};
        sigaction(signal, nullptr, &action);
        if (action.sa_handler == SIG_IGN || sigismember(&inherited_mask_, signal) != 0) continue;
        action.sa_handler = say_farewell;
        action.sa_flags = SA_RESETHAND | SA_NODEFER;  // if the write blocks, a second one ends us
        sigaction(signal, &action, nullptr);
        sigaddset(&allowed, signal);
    }
    for (const int signal : {SIGTSTP, SIGTTIN, SIGTTOU, SIGSEGV, SIGBUS, SIGFPE, SIGILL})
        sigaddset(&allowed, signal);
    sigprocmask(SIG_UNBLOCK, &allowed, nullptr);
}

void die_of(int signal) {
    std::signal(signal, SIG_DFL);
    const sigset_t only = set_of(signal);
    sigprocmask(SIG_UNBLOCK, &only, nullptr);
    raise(signal);
    _exit(128 + signal);  // a container's first process is immune to its own signals
}

}  // namespace keel::cli
