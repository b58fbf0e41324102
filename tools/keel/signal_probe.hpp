// Nothing in a signal says whether it went to the launcher alone or to its whole process group or
// job, as Ctrl-C, mpirun and schedulers send them. A second process, which nobody would aim at, can
// tell: it gets the signal too only in the second case.
#pragma once

#include <csignal>
#include <functional>
#include <vector>

namespace keel::cli {

/// Takes all of this process's pending signals, which must be blocked.
std::vector<siginfo_t> take_pending_signals();

/// Returns a descriptor that is readable while a blocked signal is pending. Throws if it cannot.
int open_signal_descriptor();

class SignalProbe {
public:
    /// Every signal must be blocked. The new process calls `close_descriptors` first.
    SignalProbe(pid_t program, const std::function<void()>& close_descriptors);
    ~SignalProbe();
    SignalProbe(const SignalProbe&) = delete;
    SignalProbe& operator=(const SignalProbe&) = delete;

    [[nodiscard]] pid_t pid() const { return pid_; }
    /// Readable when there are signals to take. Negative once the probe has been killed.
    [[nodiscard]] int descriptor() const { return socket_; }
    /// All the signals that the probe has got since the last call, up to this moment.
    std::vector<siginfo_t> take_signals();
    /// A stopped launcher cannot see that someone has continued or killed the program alone. Until
    /// the next `take_signals`, the probe looks out for that, and then continues the launcher.
    void wake_us_with_program() const;

private:
    void continue_if_stopped() const;

    pid_t pid_ = -1;
    int socket_ = -1;
};

}  // namespace keel::cli
