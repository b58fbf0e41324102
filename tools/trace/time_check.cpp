#include "time_check.hpp"

#include <fmt/format.h>

namespace keel::trace {
namespace {

/// Two clocks never agree exactly.
constexpr uint64_t tolerated_ns = 100'000'000;
constexpr uint64_t tolerated_ahead_ns = 1'000'000;
/// A time this far out is on another clock. The second limit is wide, since a plugin may know when
/// queued work will end.
constexpr uint64_t far_before_ns = 1'000'000'000;
constexpr uint64_t far_after_ns = 3'600'000'000'000;

}  // namespace

void TimeCheck::judge(keel_event& event, bool is_backwards, uint64_t recorded_ns) {
    const uint32_t meaning = event.schema->meaning;
    // A process's life counts from the end of the pauses before its first event.
    if (meaning == KEEL_MEANING_PAUSE || meaning == KEEL_MEANING_PAUSE_ENDED_BY_PROGRAM) return;
    const uint64_t early_ns = begin_ns_ - std::min(begin_ns_, event.begin_ns);
    const uint64_t late_ns = event.end_ns - std::min(event.end_ns, std::max(end_ns_, recorded_ns));
    if (!is_backwards && std::max(early_ns, late_ns) <= tolerated_ns) {
        if (!is_imported_ && event.end_ns > recorded_ns + tolerated_ahead_ns)
            faults_.insert({event.schema->kind, Fault::ahead});
        return;
    }

    // An early plain event does not stretch the run, and only its length reaches a table.
    const bool is_far =
        late_ns > far_after_ns || (early_ns > far_before_ns && meaning != KEEL_MEANING_PLAIN);
    const Fault fault = is_far         ? Fault::far_outside
                        : is_backwards ? Fault::backwards
                                       : Fault::outside;
    faults_.insert({event.schema->kind, fault});
    if (fault == Fault::outside) return;
    event.begin_ns = event.end_ns = recorded_ns;
    event.self_ns = 0;
    if (event.schema->shape == KEEL_SHAPE_ASYNC)
        event.flags |= KEEL_EVENT_OPEN | KEEL_EVENT_UNTIMED;
}

std::vector<std::string> TimeCheck::notices() const {
    static constexpr const char* causes[] = {
        "they end before they begin, so those times are left out; their plugin may have swapped "
        "begin_ns and end_ns",
        "they lie far outside the run, so those times are left out; their plugin must give "
        "nanoseconds of CLOCK_BOOTTIME, and keel/ext/devices.h converts a device's ticks",
        "they lie outside the run, so their plugin's clock is off, and figures that use them may "
        "be wrong",
        "they end well after they were reported, so their plugin's clock is off, and the idle "
        "times around them are wrong"};  // by Fault
    std::vector<std::string> lines;
    lines.reserve(faults_.size());
    for (const auto& [kind, fault] : faults_)
        lines.push_back(fmt::format("some {} events have impossible times: {}", kind,
                                    causes[static_cast<size_t>(fault)]));
    return lines;
}

}  // namespace keel::trace
