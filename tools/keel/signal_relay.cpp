#include "signal_relay.hpp"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

namespace keel::cli {
namespace {

using namespace std::chrono_literals;

// A scheduler signals one process after another, in either order. So the launcher's copy of a
// signal waits this long for the probe's, and the probe's for the launcher's.
constexpr auto launcher_patience = 30ms;
constexpr auto witness_patience = 250ms;

bool is_real_time(int signal) { return signal >= SIGRTMIN; }
bool is_stop(int signal) { return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU; }

bool are_copies(const siginfo_t& a, const siginfo_t& b) {
    return a.si_signo == b.si_signo && a.si_code == b.si_code && a.si_pid == b.si_pid &&
           (a.si_code != SI_QUEUE || a.si_value.sival_int == b.si_value.sival_int);
}

/// The kernel discards a pending stop when SIGCONT is sent, and the other way round.
bool cancel_each_other(int a, int b) {
    return (is_stop(a) && b == SIGCONT) || (a == SIGCONT && is_stop(b));
}

/// False if the program's queue of real-time signals is full for now.
bool send_signal(pid_t target, siginfo_t info) {
    // What sigqueue sent keeps its value and its sender. Linux lets nobody pose as kill's sender.
    const long result = info.si_code == SI_QUEUE
                            ? syscall(SYS_rt_sigqueueinfo, target, info.si_signo, &info)
                            : kill(target, info.si_signo);
    return result == 0 || errno != EAGAIN;
}

}  // namespace

SignalRelay::SignalRelay(pid_t program, SignalProbe& probe) : program_(program), probe_(probe) {}

SignalRelay::~SignalRelay() { close(signal_descriptor_); }

void SignalRelay::wait(std::optional<std::chrono::milliseconds> limit) {
    if (!waiting_.empty()) {
        const auto left = waiting_.front().time + launcher_patience - Clock::now();
        limit = std::max(std::chrono::ceil<std::chrono::milliseconds>(left), 1ms);
    }
    pollfd sources[] = {{signal_descriptor_, POLLIN, 0}, {probe_.descriptor(), POLLIN, 0}};
    const int ready = poll(sources, 2, limit ? static_cast<int>(limit->count()) : -1);
    if (ready == 0 && waiting_.empty()) return;

    const Clock::time_point now = Clock::now();
    collect();
    drop_what_program_got();
    std::erase_if(probe_signals_,
                  [&](const Arrival& a) { return a.time + witness_patience < now; });
    pass_on(now);
}

/// Linux signals the newest member of a group first, so the probe has its copy before we have
/// ours. Ours are taken again after each of its answers: it may have got two as one.
void SignalRelay::collect() {
    const auto take_ours = [this] {
        bool found = false;
        for (const siginfo_t& info : take_pending_signals()) {
            if (!is_for_program(info)) continue;
            waiting_.push_back({info, Clock::now()});
            found = true;
        }
        return found;
    };
    const auto take_witnessed = [this] {
        for (const siginfo_t& info : probe_.take_signals())
            if (info.si_pid != getpid()) probe_signals_.push_back({info, Clock::now()});
    };
    constexpr int most_rounds = 100;  // a flood must not keep us from passing any on
    take_ours();
    take_witnessed();
    for (int round = 0; round < most_rounds && take_ours(); ++round) take_witnessed();
}

bool SignalRelay::is_for_program(const siginfo_t& info) const {
    const bool about_our_child = info.si_signo == SIGCHLD && info.si_code > 0;
    const bool from_witness = info.si_code == SI_USER && info.si_pid == probe_.pid();
    return !about_our_child && !from_witness;
}

void SignalRelay::drop_what_program_got() {
    // A program that has left our process group gets nothing that is sent to it.
    if (getpgid(program_) != getpgrp()) return mark_job_control();
    std::deque<Arrival> unmatched;
    std::vector<siginfo_t> matched;  // several of one standard signal may arrive as one
    for (const Arrival& seen : probe_signals_) {
        const auto is_copy = [&](const siginfo_t& info) { return are_copies(info, seen.info); };
        const auto ours = std::ranges::find_if(waiting_, is_copy, &Arrival::info);
        if (ours == waiting_.end()) {
            if (std::ranges::none_of(matched, is_copy)) unmatched.push_back(seen);
        } else if (is_real_time(seen.info.si_signo)) {
            waiting_.erase(ours);
        } else {
            matched.push_back(seen.info);
            const Clock::time_point time = ours->time;
            std::erase_if(waiting_, [&](const Arrival& other) {
                return is_copy(other.info) ||
                       (other.time < time &&
                        cancel_each_other(other.info.si_signo, seen.info.si_signo));
            });
        }
    }
    probe_signals_ = std::move(unmatched);
}

/// Started by a shell, a program such as `timeout` would lead the job's group and so stay in it.
/// Here it has a group of its own, which must get the terminal's keys and the shell's SIGCONT.
void SignalRelay::mark_job_control() {
    if (getpgid(program_) != program_ || getpgrp() != getpid()) return;
    for (Arrival& ours : waiting_)
        if (ours.info.si_code == SI_KERNEL || ours.info.si_signo == SIGCONT)
            ours.is_for_group |= std::ranges::any_of(probe_signals_, [&](const Arrival& seen) {
                return are_copies(ours.info, seen.info);
            });
}

void SignalRelay::pass_on(Clock::time_point now) {
    for (; !waiting_.empty(); waiting_.pop_front()) {
        const Arrival& next = waiting_.front();
        if (now < next.time + launcher_patience) return;
        if (!send_signal(next.is_for_group ? -program_ : program_, next.info)) return;
    }
}

void SignalRelay::stop_like_program(int signal) {
    // An earlier SIGCONT must not be taken for a copy of the one that will end this stop.
    std::erase_if(probe_signals_,
                  [](const Arrival& seen) { return seen.info.si_signo == SIGCONT; });
    probe_.wake_us_with_program();
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal);
    const sighandler_t inherited = std::signal(signal, SIG_DFL);
    raise(signal);
    sigprocmask(SIG_UNBLOCK, &only, nullptr);
    sigprocmask(SIG_BLOCK, &only, nullptr);
    std::signal(signal, inherited);
    collect();
    drop_what_program_got();
}

}  // namespace keel::cli
