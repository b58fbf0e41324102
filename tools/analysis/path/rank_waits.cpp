#include "path/rank_waits.hpp"

namespace keel::analysis {
namespace {

constexpr const char* kind_names[] = {"late sender", "late receiver", "collective", "serialised",
                                      "not matched"};

/// The rank that has most of the time, and its share.
template <class ByRank>
std::pair<keel::Cell, keel::Cell> leader_of(const ByRank& ranks) {
    std::pair<uint64_t, int64_t> most{0, 0};
    double all_ns = 0;
    for (const auto& [rank, ns] : std::map(ranks.begin(), ranks.end())) {
        if (ns > most.first) most = {ns, rank};
        all_ns += static_cast<double>(ns);
    }
    if (most.first == 0 || most.second < 0) return {};
    return {most.second, static_cast<double>(most.first) / all_ns};
}

}  // namespace

RankWaits::Latest& RankWaits::latest_of(Position position) {
    return position.track == 0 ? main_threads_[position.process]
                               : other_tracks_[{position.process, position.track}];
}

void RankWaits::add(const RankWait& wait) {
    const bool is_helper = wait.waiter.track != 0 && (wait.waiter.track & stream_bit) == 0;
    if (wait.is(WaitKind::set_up) ||
        (is_helper && run_[wait.waiter.process].threads.at(wait.waiter.track)->is_listener))
        return;
    Latest& own = latest_of(wait.waiter);
    if (own.is_pending && own.wait.since_ns != wait.since_ns) count(own);
    // A partner that is late with its send is as late with its receive, give or take a moment.
    if (own.is_pending && own.wait.is(WaitKind::late_sender) && wait.is(WaitKind::late_receiver) &&
        10 * (wait.begin_ns - own.wait.begin_ns) <= wait.begin_ns - wait.since_ns)
        return;
    if (own.is_pending && own.wait.is(WaitKind::unmatched)) return;
    own.is_serial = false;
    own.passed_on_ns = 0;
    own.work_ns = wait.begin_ns - wait.since_ns;
    own.is_pending = wait.is(WaitKind::unmatched) || follow_chain(own, wait);
    own.wait = wait;
}

bool RankWaits::is_communicating(Position position, uint64_t ns) const {
    if ((position.track & stream_bit) != 0) return false;
    Trail& trail = run_[position.process];
    ThreadTrail& thread = *trail.threads.at(position.track);
    return thread.steps.seek<&Step::begin_ns>(thread.step_cursor, ns - trail.shift_ns).kind() ==
           Step::communication;
}

/// Ranks are serialised if one waits for a message, then works about as long as its sender did, and
/// another waits for it all that time. Returns false if they only seem to, since both are in MPI
/// all along, as when they poll between small pieces of work. Then neither is late.
bool RankWaits::follow_chain(Latest& own, const RankWait& wait) {
    Latest& late = latest_of(wait.late);
    const RankWait& earlier = late.wait;
    if (earlier.begin_ns == 0) return true;
    const uint64_t from_ns = std::max(earlier.since_ns, wait.since_ns);
    own.passed_on_ns = earlier.begin_ns - std::min(earlier.begin_ns, from_ns);
    own.origin =
        2 * late.passed_on_ns > earlier.begin_ns - earlier.since_ns ? late.origin : earlier;
    const uint64_t work_ns = wait.begin_ns - earlier.begin_ns;
    if (wait.since_ns > earlier.begin_ns + work_ns / 10) return true;
    constexpr uint64_t most_uneven = 4;
    own.work_ns = std::min(own.work_ns, std::max(work_ns, late.work_ns));
    own.is_serial = earlier.is(WaitKind::late_sender) && work_ns * most_uneven >= late.work_ns &&
                    late.work_ns * most_uneven >= work_ns;
    if (own.is_serial && is_communicating(wait.late, wait.begin_ns - work_ns / 2)) return false;
    late.is_serial |= own.is_serial;
    return true;
}

void RankWaits::count(Latest& latest) {
    RankWait wait = latest.wait;
    latest.is_pending = false;
    wait.since_ns = std::max(wait.since_ns, std::exchange(latest.counted_until_ns, wait.begin_ns));
    const uint64_t ns = run_.recorded_ns(wait.since_ns, wait.begin_ns);
    if (ns == 0) return;
    Cause& cause = causes_[{wait.kind, wait.line, wait.name}];
    ++cause.count;
    cause.ns += ns;
    cause.serial_ns += latest.is_serial ? ns : 0;
    cause.waiting_ranks[ranks_[wait.waiter.process]] += ns;
    if (wait.is(WaitKind::unmatched)) return;
    const uint64_t passed_on_ns = std::min(ns, latest.passed_on_ns);
    RankWait origin = latest.origin;
    origin.since_ns = wait.since_ns;
    if (passed_on_ns != 0 && !origin.is(WaitKind::unmatched))
        add_delay(cause, origin, passed_on_ns);
    if (ns != passed_on_ns) add_delay(cause, wait, ns - passed_on_ns);
}

void RankWaits::add_delay(Cause& cause, const RankWait& wait, uint64_t ns) {
    Trail& trail = run_[wait.late.process];
    Delay& delay = cause.delays[wait.late_line];
    delay.time.ns += ns;
    delay.ranks[trail.rank] += ns;
    Stretch when{std::max(wait.since_ns, run_.recorded.front().begin_ns) - trail.shift_ns,
                 std::min(wait.begin_ns, run_.recorded.back().end_ns) - trail.shift_ns};
    uint32_t thread = wait.late.track;
    if ((thread & stream_bit) != 0) {
        // Its host held a kernel back only until it had launched it.
        StreamTrail& stream = *trail.streams.at(thread & ~stream_bit);
        const StreamStep& kernel = stream.steps.seek<&StreamStep::begin_ns>(
            stream.by_begin, wait.begin_ns - trail.shift_ns);
        when.end_ns = std::min(when.end_ns, kernel.launched_ns);
        thread = kernel.thread;
    }
    delay.time.add_samples(trail, *trail.threads.at(thread), when,
                           [](const TrailSample&, const Where&) {});
}

void RankWaits::add_rows(const PartTables& rows) {
    for (Latest& latest : main_threads_)
        if (latest.is_pending) count(latest);
    for (auto& [position, latest] : other_tracks_)
        if (latest.is_pending) count(latest);

    struct Waits {
        uint64_t count = 0;
        uint64_t ns = 0;
        std::map<int64_t, uint64_t> ranks;
        std::map<int64_t, uint64_t> late_ranks;
    };
    std::map<std::tuple<uint32_t, std::string, std::string>, Waits> by_waiter;
    std::map<std::pair<uint32_t, std::string>, Waits> by_delay;
    for (const auto& [key, cause] : causes_) {
        const uint32_t kind =
            2 * cause.serial_ns > cause.ns ? static_cast<uint32_t>(WaitKind::serialised) : key[0];
        Waits& waits = by_waiter[{kind, run_.text(key[1]), run_.text(key[2])}];
        waits.count += cause.count;
        waits.ns += cause.ns;
        for (const auto& [rank, ns] : cause.waiting_ranks) waits.ranks[rank] += ns;
        for (const auto& [line, delay] : cause.delays) {
            for (const auto& [rank, ns] : delay.ranks) waits.late_ranks[rank] += ns;
            delay.time.split(run_, {.is_before = true, .line = line},
                             [&, &all = delay](const Words& words, uint64_t ns) {
                                 Waits& caused = by_delay[{kind, words.location}];
                                 caused.ns += ns;
                                 for (const auto& [rank, rank_ns] : all.ranks)
                                     if (rank_ns != 0)
                                         caused.late_ranks[rank] += static_cast<uint64_t>(
                                             __uint128_t{rank_ns} * ns / all.time.ns);
                             });
        }
    }
    for (const auto& [key, waits] : by_waiter) {
        const auto& [kind, line, name] = key;
        const auto [rank, share] = leader_of(waits.ranks);
        const auto [late_rank, late_share] = leader_of(waits.late_ranks);
        rows.add("rank_waits", {kind_names[kind], unless_empty(line), unless_empty(name),
                                waits.count, waits.ns, rank, share, late_rank, late_share});
    }
    for (const auto& [key, waits] : by_delay) {
        const auto [rank, share] = leader_of(waits.late_ranks);
        rows.add("delays", {kind_names[key.first], unless_empty(key.second), waits.ns,
                            waits.late_ranks.size(), rank, share});
    }
}

}  // namespace keel::analysis
