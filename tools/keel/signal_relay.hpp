// Passing the launcher's signals on to the program, exactly once.
#pragma once

#include <chrono>
#include <deque>
#include <optional>

#include "signal_probe.hpp"

namespace keel::cli {

/// Every signal must be blocked while this lives.
class SignalRelay {
public:
    SignalRelay(pid_t program, SignalProbe& probe);
    ~SignalRelay();
    SignalRelay(const SignalRelay&) = delete;
    SignalRelay& operator=(const SignalRelay&) = delete;

    /// Sleeps until a signal comes or is due, or for at most `limit`, and passes on what is due.
    void wait(std::optional<std::chrono::milliseconds> limit);
    /// Whether a signal is still on its way to the program.
    [[nodiscard]] bool is_busy() const { return !waiting_.empty(); }
    /// Stops the launcher with `signal`, which stopped the program, so that the shell sees its job
    /// stop. Returns when either of the two is continued.
    void stop_like_program(int signal);

private:
    using Clock = std::chrono::steady_clock;
    struct Arrival {
        siginfo_t info;
        Clock::time_point time;
        bool is_for_group = false;  // the one that the program has made for itself
    };

    void collect();
    [[nodiscard]] bool is_for_program(const siginfo_t& info) const;
    void drop_what_program_got();
    void mark_job_control();
    void pass_on(Clock::time_point now);

    pid_t program_;
    SignalProbe& probe_;
    int signal_descriptor_ = open_signal_descriptor();
    std::deque<Arrival> waiting_;        // the launcher's, oldest first
    std::deque<Arrival> probe_signals_;  // the probe's, not yet matched with one of those
};

}  // namespace keel::cli
