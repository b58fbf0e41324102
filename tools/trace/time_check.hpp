// Holds the times that a plugin states for its events against what is possible. An export shows
// them as they were given, but an analysis must not build on those that cannot be true.
#pragma once

#include <set>

#include "process_files.hpp"

namespace keel::trace {

class TimeCheck {
public:
    TimeCheck(const ProcessFiles& files, uint64_t shift_ns)
        : begin_ns_(files.process.boot_ns + shift_ns),
          end_ns_(std::max({files.process.boot_ns, files.exit_ns, files.alive_ns}) + shift_ns),
          is_imported_(files.origin.directory_inode == 0) {}

    /// `is_backwards` if its stated end was before its stated begin. An event whose times cannot be
    /// used is moved to when it was recorded, and a span becomes KEEL_EVENT_UNTIMED.
    void check(keel_event& event, bool is_backwards, uint64_t recorded_ns) {
        if (is_backwards || event.begin_ns < begin_ns_ ||
            event.end_ns > (is_imported_ ? end_ns_ : recorded_ns)) [[unlikely]]
            judge(event, is_backwards, recorded_ns);
    }

    /// A sentence for each kind of event and each way in which it was wrong.
    [[nodiscard]] std::vector<std::string> notices() const;

private:
    enum class Fault { backwards, far_outside, outside, ahead };

    void judge(keel_event& event, bool is_backwards, uint64_t recorded_ns);

    uint64_t begin_ns_;
    uint64_t end_ns_;
    bool is_imported_;  // or too old to say: its records' own times may mean nothing
    std::set<std::pair<std::string_view, Fault>> faults_;
};

}  // namespace keel::trace
