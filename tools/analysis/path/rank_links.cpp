#include "path/rank_links.hpp"

namespace keel::analysis {
namespace {

/// A rank comes to an exchange when it posts it. It comes again when it begins to wait for it,
/// since most libraries move data only while they are called.
struct Arrival {
    uint64_t ns;
    Position position;
    uint32_t line;
};

Arrival posting_of(const Side& side) {
    // The path enters a stream inside an operation.
    return {side.begin_ns + (side.is_kernel() && side.wait_end_ns > side.begin_ns),
            {side.process, side.posting_track},
            side.posting_text};
}
Arrival waiting_of(const Side& side) {
    return {side.wait_begin_ns, {side.process, side.waiting_track}, side.waiting_text};
}

class WaitFinder : public MatchVisitor {
public:
    WaitFinder(const RunTrails& run, Traffic& traffic)
        : waits(run.store().blocks), run_(run), traffic_(traffic) {}

    void on_message(const Side& send, const Side& receive) override {
        // After a hole the pairs may be shifted by one, which would show a wait as a slow transfer.
        constexpr uint64_t longest_doubtless_ns = 500'000;
        const bool is_in_doubt = (send.follows_hole || receive.follows_hole) &&
                                 send.wait_end_ns < receive.wait_begin_ns &&
                                 receive.wait_end_ns - receive.wait_begin_ns > longest_doubtless_ns;
        if (is_in_doubt) add_unmatched(receive);
        Arrival sender = last_arrival(send, receive);
        sender.ns = std::min(sender.ns, receive.wait_end_ns);  // clocks may still differ
        const uint64_t wait_ns = add(receive, sender, WaitKind::late_sender) +
                                 add(send, last_arrival(receive, send), WaitKind::late_receiver);
        Traffic::Totals& totals = totals_of(send, receive.bytes);
        totals.wait_ns += wait_ns;
        totals.transfer_ns +=
            run_.recorded_ns(std::max(sender.ns, receive.wait_begin_ns), receive.wait_end_ns);
    }

    void on_collective(std::span<const Side> members) override {
        arrivals_.clear();
        const Side* root = nullptr;
        for (const Side& member : members) {
            arrivals_.push_back(posting_of(member));
            if (member.wait_begin_ns > member.begin_ns) arrivals_.push_back(waiting_of(member));
            if (member.kind == KEEL_EXCHANGE_FROM_ROOT && int64_t{member.rank} == member.peer)
                root = &member;
        }
        base::sort_nearly_sorted(arrivals_,
                                 [](const Arrival& a, const Arrival& b) { return a.ns < b.ns; });
        const WaitKind kind =
            members[0].kind == KEEL_EXCHANGE_SET_UP ? WaitKind::set_up : WaitKind::collective;
        for (const Side& member : members) {
            if (root != nullptr && root != &member && root->begin_ns > member.wait_begin_ns) {
                add(member, last_arrival(*root, member), kind);
                continue;
            }
            auto after =
                arrivals_.back().ns <= member.wait_end_ns
                    ? arrivals_.end()
                    : std::ranges::upper_bound(arrivals_, member.wait_end_ns, {}, &Arrival::ns);
            if (after != arrivals_.begin()) add(member, after[-1], kind);
        }
    }

    void on_unmatched(const Side& side) override {
        add_unmatched(side);
        if (side.kind == KEEL_EXCHANGE_SEND || side.kind == KEEL_EXCHANGE_RECEIVE)
            totals_of(side, side.bytes).unmatched += counts(side);
    }

    SortedLog<RankWait> waits;

private:
    static Arrival last_arrival(const Side& late, const Side& waiter) {
        return late.wait_begin_ns > late.begin_ns && late.wait_begin_ns <= waiter.wait_end_ns
                   ? waiting_of(late)
                   : posting_of(late);
    }

    /// A message belongs to the window in which it was posted.
    [[nodiscard]] bool counts(const Side& side) const {
        return run_.recorded_ns(side.begin_ns, side.begin_ns + 1) != 0;
    }

    Traffic::Totals& totals_of(const Side& side, uint64_t received_bytes) {
        const int64_t rank = side.rank;
        Traffic::Totals& totals = side.kind == KEEL_EXCHANGE_SEND
                                      ? traffic_.between(rank, side.peer)
                                      : traffic_.between(side.peer, rank);
        if (!counts(side) || rank < 0) return totals;
        ++totals.messages;
        totals.bytes += std::max(side.bytes, received_bytes);
        return totals;
    }

    RankWait& start(const Side& waiter, uint64_t until_ns, WaitKind kind) {
        return waits.add() = {
                   until_ns, waiter.wait_begin_ns,       {waiter.process, waiter.waiting_track},
                   {},       waiter.waiting_text,        waiter.name_text,
                   0,        static_cast<uint32_t>(kind)};
    }

    /// Returns how long it waited.
    uint64_t add(const Side& waiter, const Arrival& late, WaitKind kind) {
        if (late.ns <= waiter.wait_begin_ns || late.ns > waiter.wait_end_ns ||
            late.position == Position{waiter.process, waiter.waiting_track})
            return 0;
        RankWait& wait = start(waiter, late.ns, kind);
        wait.late = late.position;
        wait.late_line = late.line;
        return run_.recorded_ns(wait.since_ns, wait.begin_ns);
    }

    void add_unmatched(const Side& side) {
        // Starting and ending MPI keep their own rows in the breakdown.
        if (side.wait_end_ns > side.wait_begin_ns && side.kind != KEEL_EXCHANGE_SET_UP)
            start(side, side.wait_end_ns, WaitKind::unmatched);
    }

    const RunTrails& run_;
    Traffic& traffic_;
    std::vector<Arrival> arrivals_;
};

}  // namespace

RankLinks link_ranks(const RunTrails& run, Traffic& traffic,
                     const std::function<void(const RankWait&)>& visit) {
    WaitFinder finder(run, traffic);
    match(run, finder, true);
    RankLinks links(run.store().blocks);
    finder.waits.drain([&](const RankWait& wait) {
        links.add() = {wait.begin_ns,
                       wait.is(WaitKind::unmatched) ? wait.begin_ns - wait.since_ns : 0,
                       wait.waiter, wait.late};
        visit(wait);
    });
    return links;
}

}  // namespace keel::analysis
