// The launcher sends requests of one byte. The probe sends a siginfo_t for each signal as soon as
// it has it, and one with the signal number 0 to end its answer to a request for a report.
#include "signal_probe.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <system_error>

namespace keel::cli {
namespace {

enum class ProbeRequest : char { report, watch };

constexpr int look_interval_ms = 50;

std::string read_proc_file(const std::string& path) {
    std::string text;
    std::ifstream file(path);
    std::getline(file, text, static_cast<char>(EOF));
    return text;
}

bool is_stopped(pid_t process) {
    const std::string status = read_proc_file("/proc/" + std::to_string(process) + "/status");
    return status.find("\nState:\tT") != std::string::npos ||
           status.find("\nState:\tt") != std::string::npos;
}

/// So that "pkill keel" counts as aimed at the launcher.
void take_another_name() {
    std::ifstream words("/proc/self/cmdline");
    std::memset(program_invocation_name, 0,
                std::string(std::istreambuf_iterator<char>(words), {}).size());
    prctl(PR_SET_NAME, "signal-witness");
}

void serve(int socket, pid_t launcher, pid_t program) {
    const auto tell = [&](const siginfo_t& info) {
        send(socket, &info, sizeof info, MSG_NOSIGNAL);
    };
    pollfd sources[] = {{socket, POLLIN, 0}, {open_signal_descriptor(), POLLIN, 0}};
    for (ProbeRequest request = ProbeRequest::report;;) {
        const int ready = poll(sources, 2, request == ProbeRequest::watch ? look_interval_ms : -1);
        if (ready == 0 && !is_stopped(program)) kill(launcher, SIGCONT);
        const bool asked = ready > 0 && sources[0].revents != 0;
        if (asked && recv(socket, &request, sizeof request, 0) <= 0) return;
        for (const siginfo_t& info : take_pending_signals()) tell(info);
        if (asked && request == ProbeRequest::report) tell({});
    }
}

}  // namespace

std::vector<siginfo_t> take_pending_signals() {
    sigset_t all;
    sigfillset(&all);
    std::vector<siginfo_t> signals;
    const timespec no_wait{};
    for (siginfo_t info{}; sigtimedwait(&all, &info, &no_wait) > 0;) signals.push_back(info);
    return signals;
}

int open_signal_descriptor() {
    sigset_t all;
    sigfillset(&all);
    const int descriptor = signalfd(-1, &all, SFD_CLOEXEC);
    if (descriptor < 0) throw std::system_error(errno, std::generic_category(), "signalfd");
    return descriptor;
}

SignalProbe::SignalProbe(pid_t program, const std::function<void()>& close_descriptors) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        throw std::system_error(errno, std::generic_category(), "socketpair");
    const pid_t launcher = getpid();
    pid_ = fork();
    if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
    if (pid_ == 0) {
        try {
            close(ends[0]);
            close_descriptors();
            take_another_name();
            serve(ends[1], launcher, program);
        } catch (const std::exception&) {  // the launcher then passes every signal on
        }
        _exit(0);
    }
    close(ends[1]);
    socket_ = ends[0];
}

SignalProbe::~SignalProbe() {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
    if (socket_ >= 0) close(socket_);
}

std::vector<siginfo_t> SignalProbe::take_signals() {
    const ProbeRequest request = ProbeRequest::report;
    send(socket_, &request, sizeof request, MSG_NOSIGNAL);
    std::vector<siginfo_t> signals;
    while (socket_ >= 0) {
        if (pollfd answer{socket_, POLLIN, 0}; poll(&answer, 1, look_interval_ms) <= 0) {
            continue_if_stopped();
            continue;
        }
        siginfo_t info{};
        if (recv(socket_, &info, sizeof info, 0) <= 0) {
            close(socket_);
            socket_ = -1;
        }
        if (info.si_signo == 0) break;
        signals.push_back(info);
    }
    return signals;
}

void SignalProbe::wake_us_with_program() const {
    continue_if_stopped();
    const ProbeRequest request = ProbeRequest::watch;
    send(socket_, &request, sizeof request, MSG_NOSIGNAL);
}

/// As it is after a SIGSTOP for the whole group and a SIGCONT for the launcher alone.
void SignalProbe::continue_if_stopped() const {
    if (is_stopped(pid_)) kill(pid_, SIGCONT);
}

}  // namespace keel::cli
