// When one process was not recording, for sections that would read that time as idle or serial.
#pragma once

#include <map>
#include <string_view>
#include <base/recording_control.hpp>

#include "fields.hpp"

namespace keel::analysis {

class Pauses {
public:
    static bool is_pause(const keel_schema& schema) {
        return std::string_view(schema.kind) == "recording.paused";
    }

    void add(const keel_event& event) {
        const uint64_t cause = number_of(event, "ended_by");
        const bool by_program =
            cause == base::control::range || cause == base::control::program;
        const uint64_t end_ns = (event.flags & KEEL_EVENT_OPEN) != 0 ? UINT64_MAX : event.end_ns;
        if (end_ns > event.begin_ns) by_end_[end_ns] = {event.begin_ns, by_program};
    }
    void clear() { by_end_.clear(); }

    [[nodiscard]] uint64_t paused_ns(uint64_t from_ns, uint64_t to_ns) const {
        uint64_t ns = 0;
        for (auto at = by_end_.upper_bound(from_ns);
             at != by_end_.end() && at->second.begin_ns < to_ns; ++at)
            ns += std::min(at->first, to_ns) - std::max(at->second.begin_ns, from_ns);
        return ns;
    }

    /// How much of a stretch with no events is known to have had none. After a resume from outside,
    /// the program may be in the middle of something whose begin was missed.
    [[nodiscard]] uint64_t observed_ns(uint64_t from_ns, uint64_t to_ns) const {
        uint64_t ns = 0;
        bool known = true;
        for (auto at = by_end_.upper_bound(from_ns);
             at != by_end_.end() && at->second.begin_ns < to_ns; ++at) {
            if (known && at->second.begin_ns > from_ns) ns += at->second.begin_ns - from_ns;
            from_ns = at->first;
            known = at->second.ended_by_program;
        }
        return known && to_ns > from_ns ? ns + (to_ns - from_ns) : ns;
    }

private:
    struct Pause {
        uint64_t begin_ns;
        bool ended_by_program;
    };
    std::map<uint64_t, Pause> by_end_;  ///< a process's pauses never overlap
};

}  // namespace keel::analysis
