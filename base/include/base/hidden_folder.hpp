// A temporary folder that is removed however the process ends. For the keel command and its
// exporters only: it forks and handles signals, which a profiled program must never see.
#pragma once

#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <system_error>

namespace keel::base {

[[noreturn]] inline void throw_errno() { throw std::system_error(errno, std::generic_category()); }

/// A name that hides what is still being written, and that no other export has.
inline std::string staging_name() {
    uint64_t random = 0;
    if (getentropy(&random, sizeof random) != 0) throw_errno();
    return ".keel-" + std::to_string(random);
}

/// Delays this thread's signals during a few steps that must happen together.
class DelayedSignals {
public:
    DelayedSignals() {
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, &previous_);
    }
    ~DelayedSignals() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }
    DelayedSignals(const DelayedSignals&) = delete;
    DelayedSignals& operator=(const DelayedSignals&) = delete;

private:
    sigset_t previous_{};
};

/// A small process, the sweeper, removes the folder as soon as its socket to this process closes.
/// That covers SIGKILL and crashes too. After the usual fatal signals this process also waits for
/// the sweeper, so the folder is gone before anyone sees the exit status.
///
/// Several may live at once if they end in the reverse order of their making.
class HiddenFolder {
public:
    /// Throws std::system_error.
    explicit HiddenFolder(const std::filesystem::path& parent)
        : path_(std::filesystem::absolute(parent / staging_name())) {
        const DelayedSignals delayed;
        start_sweeper();
        if (mkdir(path_.c_str(), S_IRWXU) != 0) {
            const int cause = errno;
            sweep();
            close(socket_);
            throw std::system_error(cause, std::generic_category());
        }
        outer_ = innermost_.exchange(this);
        struct sigaction action{};
        action.sa_handler = on_fatal_signal;
        sigfillset(&action.sa_mask);
        for (size_t i = 0; i < fatal_signals.size(); ++i) {
            sigaction(fatal_signals[i], nullptr, &previous_[i]);
            if (previous_[i].sa_handler != SIG_IGN) sigaction(fatal_signals[i], &action, nullptr);
        }
    }
    ~HiddenFolder() {
        const DelayedSignals delayed;
        sweep();
        restore_signals();
        close(socket_);
    }
    HiddenFolder(const HiddenFolder&) = delete;
    HiddenFolder& operator=(const HiddenFolder&) = delete;

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }

private:
    static constexpr std::array fatal_signals{SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE, SIGALRM,
                                              SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ, SIGABRT};

    void start_sweeper() {
        int ends[2];
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) throw_errno();
        sweeper_ = fork();
        if (sweeper_ == 0) {
            close(ends[0]);
            char byte = 0;
            [[maybe_unused]] const ssize_t end_of_file = read(ends[1], &byte, 1);
            remove_folder();
            _exit(0);
        }
        close(ends[1]);
        socket_ = ends[0];
        // It must outlive a SIGKILL of our process group.
        if (sweeper_ > 0) setpgid(sweeper_, sweeper_);
    }

    void remove_folder() const {
        // Another thread of an interrupted process may still be adding files.
        constexpr int most_attempts = 100;
        for (int attempt = 0; attempt < most_attempts; ++attempt) {
            std::error_code error;
            std::filesystem::remove_all(path_, error);
            if (!error) return;
        }
    }

    /// Safe in a signal handler, unless the sweeper could not be started.
    void sweep() const {
        if (getpid() != owner_) return;
        if (sweeper_ < 0) return remove_folder();
        shutdown(socket_, SHUT_RDWR);
        waitpid(sweeper_, nullptr, 0);
    }

    void restore_signals() const {
        for (size_t i = 0; i < fatal_signals.size(); ++i)
            sigaction(fatal_signals[i], &previous_[i], nullptr);
        innermost_ = outer_;
    }

    static void on_fatal_signal(int signal) {
        if (const HiddenFolder* folder = innermost_) {
            folder->sweep();
            folder->restore_signals();
        }
        raise(signal);
    }

    static inline std::atomic<const HiddenFolder*> innermost_ = nullptr;

    std::filesystem::path path_;
    pid_t owner_ = getpid();
    pid_t sweeper_ = -1;
    int socket_ = -1;
    const HiddenFolder* outer_ = nullptr;
    std::array<struct sigaction, fatal_signals.size()> previous_{};
};

}  // namespace keel::base
