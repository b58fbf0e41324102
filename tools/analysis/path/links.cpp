#include "path/links.hpp"

#include <fmt/format.h>

#include "path/rank_waits.hpp"
#include "path/tables.hpp"
#include "path/walk.hpp"

namespace keel::analysis {
namespace {

std::string name_of(const RunTrails& run, Position position) {
    const Trail& trail = run[position.process];
    const std::string rank = trail.rank >= 0 ? fmt::format("rank {}, ", trail.rank) : "";
    if ((position.track & stream_bit) == 0)
        return fmt::format("{}thread {}", rank, trail.threads.at(position.track)->tid);
    return rank + run.text(trail.text(trail.streams.at(position.track & ~stream_bit)->gpu_name));
}

RankLinks link_and_visit(const RunTrails& run, const RankWaitVisitor& visit) {
    Traffic traffic;
    return link_ranks(run, traffic, [&](const RankWait& wait) {
        if (visit)
            visit(static_cast<WaitKind>(wait.kind), run[wait.waiter.process].key,
                  {wait.since_ns, wait.begin_ns});
    });
}

}  // namespace

void add_path_rows(PartialReport& partial, const Analysers& analysers) {
    if (partial.trails.empty()) return;
    const RunTrails run(partial);
    const PartTables rows(partial, analysers, path::analyser_name);
    Traffic traffic;
    RankWaits waits(run);
    RankLinks links = link_ranks(run, traffic, [&](const RankWait& wait) { waits.add(wait); });
    waits.add_rows(rows);
    traffic.add_rows(rows);
    Breakdown breakdown;
    walk_path(run, links, breakdown, {});
    breakdown.add_rows(run, rows);
}

void for_each_message(const PartialReport& partial,
                      const std::function<void(CallPlace, CallPlace)>& visit) {
    struct Lister : MatchVisitor {
        Lister(const RunTrails& trails, const std::function<void(CallPlace, CallPlace)>& visitor)
            : run(trails), visit(visitor) {}
        void on_message(const Side& send, const Side& receive) override {
            const Trail& from = run[send.process];
            const Trail& to = run[receive.process];
            visit({from.key, from.threads.at(send.posting_track)->tid, send.begin_ns},
                  {to.key, to.threads.at(receive.waiting_track)->tid, receive.wait_end_ns});
        }
        const RunTrails& run;
        const std::function<void(CallPlace, CallPlace)>& visit;
    };
    const RunTrails run(partial);
    Lister lister(run, visit);
    match(run, lister, true);
}

void for_each_rank_wait(const PartialReport& partial, const RankWaitVisitor& visit) {
    if (!partial.trails.empty()) link_and_visit(RunTrails(partial), visit);
}

void for_each_path_step(const PartialReport& partial,
                        const std::function<void(const keel_path_step&)>& visit,
                        const RankWaitVisitor& visit_wait) {
    if (partial.trails.empty()) return;
    const RunTrails run(partial);
    RankLinks links = link_and_visit(run, visit_wait);
    Stretch held;
    std::pair<Position, Where> held_as;
    const auto pass_on = [&] {
        if (held.begin_ns == held.end_ns) return;
        const Words words(run, held_as.second);
        const std::string on = name_of(run, held_as.first);
        visit({sizeof(keel_path_step), 0, std::max(held.begin_ns, run.recorded.front().begin_ns),
               std::min(held.end_ns, run.recorded.back().end_ns), name_of(words.state),
               words.location.c_str(), words.name.c_str(), on.c_str()});
    };
    Breakdown breakdown;
    walk_path(run, links, breakdown, [&](Stretch when, Position position, const Where& where) {
        if (when.end_ns != held.begin_ns || held_as != std::pair(position, where)) {
            pass_on();
            held = when;
            held_as = {position, where};
        }
        held.begin_ns = when.begin_ns;
    });
    pass_on();
}

}  // namespace keel::analysis
