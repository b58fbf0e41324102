// Runs the main context while no reason holds it, and records the pauses.
#pragma once

#include <keel/ext/contexts.h>

#include "events.hpp"

namespace keel::recording {

/// Its user holds one lock around every call. Nothing here opens the trace, so that a program which
/// is paused and never uses a traced runtime leaves no file.
class Gate {
public:
    explicit Gate(Host host)
        : host_(host), contexts_(host.service<keel_contexts>(KEEL_CONTEXTS_SERVICE)) {}

    [[nodiscard]] uint32_t held() const { return held_; }
    /// Holds or lifts `reason`. A resume by the program or the command also lifts start_paused.
    void set(control::Reason reason, bool holds);
    bool take_over(void (*set_recording)(void*, int), void* user);

    /// This process has a trace now. What a forked child's parent had begun is not in it.
    void trace_opened();
    [[nodiscard]] bool is_open() const { return pid_ != 0 && pid_ == getpid(); }
    void close();

private:
    void run(bool recording) const;
    void begin_pause(uint64_t now_ns);
    void end_pause(uint64_t now_ns, uint64_t ended_by);

    Host host_;
    const keel_contexts* contexts_;
    keel_context* pauses_ = nullptr;  ///< takes our own events to the trace while all else is off
    void (*set_recording_)(void*, int) = nullptr;
    void* user_ = nullptr;
    uint32_t held_ = 0;
    pid_t pid_ = 0;  ///< of the process whose trace is open
    keel_id pause_ = 0;
};

}  // namespace keel::recording
