// A loop that polls millions of times a second is a wait, and becomes one event for each 10 ms.
//
// A span is only recorded once its polls are over, since one that stayed open would take in
// whatever the program does next.
#pragma once

#include "events.hpp"

namespace keel::mpi {

/// One thread's polls that found nothing, and that are not yet recorded.
struct PollStreak {
    keel_ticks begin;
    keel_ticks end;
    uint64_t polls;
    uint64_t allowance_ticks;  ///< for gaps that are longer than a loop's, as at an interrupt
    bool is_established;       ///< a part of it is recorded already
};

class Polling {
public:
    explicit Polling(Host host)
        : host_(host), first_ticks_(host->ticks()), first_ns_(host->now_ns()) {}

    /// Call it once MPI has started, which takes long enough to tell the rate of the ticks.
    void calibrate() {
        ticks_per_us_ =
            std::max<uint64_t>((host_->ticks() - first_ticks_) /
                                   std::max<uint64_t>((host_->now_ns() - first_ns_) / 1000, 1),
                               1);
    }

    /// A poll that began at `begin` has found nothing.
    void add_empty(PollStreak& streak, keel_ticks begin) const {
        if (!extend(streak, begin)) {
            finish<polling_event>(streak);
            streak.begin = streak.end = begin;
        }
        const keel_ticks end = host_->ticks();
        streak.allowance_ticks +=
            (end - streak.end + waiting_for_each_gap - 1) / waiting_for_each_gap;
        streak.end = end;
        ++streak.polls;
        if (end - streak.begin < longest_event_us * ticks_per_us_) return;
        record<polling_event>(streak);
        streak = {end, end, 0, streak.allowance_ticks / 2, true};
    }

    /// A poll that began at `begin` has found something.
    void add_success(PollStreak& streak, keel_ticks begin) const {
        extend(streak, begin);
        finish<polling_event>(streak);
    }

    /// The thread has gone on to another call.
    void leave(PollStreak& streak) const { finish<bare_polling_event>(streak); }

private:
    /// With a longer gap between two polls, the program does work of its own.
    static constexpr uint64_t longest_gap_us = 1;
    static constexpr uint64_t waiting_for_each_gap = 16;
    static constexpr uint64_t shortest_event_us = 20;
    static constexpr uint64_t longest_event_us = 10'000;

    /// Returns whether the streak goes on up to `ticks`.
    bool extend(PollStreak& streak, keel_ticks ticks) const {
        const uint64_t gap = ticks - streak.end;
        const uint64_t excess = gap - std::min(gap, longest_gap_us * ticks_per_us_);
        if (streak.end == 0 || excess > streak.allowance_ticks) return false;
        streak.allowance_ticks -= excess;
        streak.end = ticks;
        return true;
    }

    template <const Schema& schema>
    static void record(const PollStreak& streak) {
        Event<schema>::end_at(Event<schema>::begin(At{.ticks = streak.begin}), streak.end,
                              streak.polls);
    }

    template <const Schema& schema>
    void finish(PollStreak& streak) const {
        const uint64_t least_ticks = streak.is_established ? 1 : shortest_event_us * ticks_per_us_;
        if (streak.end - streak.begin >= least_ticks) record<schema>(streak);
        streak = {};
    }

    Host host_;
    const keel_ticks first_ticks_;
    const uint64_t first_ns_;
    std::atomic<uint64_t> ticks_per_us_ = 1;
};

}  // namespace keel::mpi
