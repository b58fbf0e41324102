// An arrow for each message: from the begin of the call that sent it, to the end of the call that
// received it.
#pragma once

#include <algorithm>
#include <keel/cpp/plugin.hpp>
#include <keel/cpp/trace.hpp>
#include <vector>

namespace keel::perfetto {

class MessageArrows {
public:
    static bool may_have_any(const keel_event& event) {
        return event.schema->meaning == KEEL_MEANING_COMMUNICATION &&
               event.schema->shape == KEEL_SHAPE_SPAN;
    }

    void find(Host host, const keel_trace& trace) {
        constexpr size_t most = 1'000'000;
        uint64_t count = 0;
        for_each_message(trace, [&](const keel_message& message) {
            if (++count > most) return;
            const uint64_t id = first_id + count;
            sends_.push_back(
                {{message.sending_ns, message.sending_process, message.sending_tid}, id});
            receives_.push_back(
                {{message.receiving_ns, message.receiving_process, message.receiving_tid}, id});
        });
        std::ranges::sort(sends_);
        std::ranges::sort(receives_);
        if (count > most)
            host.log(KEEL_LOG_WARNING,
                     "too many messages to draw: " + std::to_string(count - most) +
                         " are left out; export a part of the trace to see all");
    }

    [[nodiscard]] bool any() const { return !sends_.empty(); }

    /// Each calls `visit(arrow ID)`.
    template <class Visit>
    void leaving(const keel_event& call, Visit visit) const {
        for_each(sends_, {call.begin_ns, call.process, call.tid}, visit);
    }
    template <class Visit>
    void arriving(const keel_event& call, Visit visit) const {
        for_each(receives_, {call.end_ns, call.process, call.tid}, visit);
    }

private:
    static constexpr uint64_t first_id = uint64_t{1} << 53;  // above those of other arrows

    using Moment = std::tuple<uint64_t, uint32_t, uint32_t>;  ///< a time, a process and a thread
    using End = std::pair<Moment, uint64_t>;

    template <class Visit>
    static void for_each(const std::vector<End>& ends, const Moment& moment, Visit visit) {
        for (const End& end : std::ranges::equal_range(ends, moment, {}, &End::first))
            visit(end.second);
    }

    std::vector<End> sends_;
    std::vector<End> receives_;
};

}  // namespace keel::perfetto
