// Comparing the threads of a team, from one barrier to the next.
//
// Such a stretch is a "phase". Two loops that are uneven in opposite ways look even over their
// whole region, but not in their phases. Once every thread has reported a phase, its wall time is
// split:
//
//     the average thread's work, and its waits for things outside OpenMP
//     locks:     how much later the last thread is done than the busiest would be without them
//     imbalance: the average wait at the barrier, as far as uneven work explains it
//     overhead:  the time in which even the last thread to arrive was not yet there or still held
//
// A phase that runs tasks has no imbalance, since any thread could take any task. Its threads wait
// because the tasks are too few, or because each costs more to hand over than to run.
#pragma once

#include "sites.hpp"

namespace keel::openmp {

/// The time in the few constructs that took longest. With nowait, a phase has more than one.
struct ConstructTimes {
    std::array<std::pair<Construct, uint64_t>, 3> longest{};

    void add(const Construct& construct, uint64_t ns);
    [[nodiscard]] uint64_t of(const Construct& construct) const;
};

/// What one thread did in a phase.
struct ThreadPhase {
    Times times;  ///< all of a nested region counts as work
    uint64_t tasks = 0;
    uint64_t task_work_ns = 0;
    ConstructTimes constructs;
    std::vector<std::pair<uint32_t, uint64_t>> lock_waits;  ///< by cause

    void add_lock_wait(uint32_t cause, uint64_t ns);
};

/// One run of a parallel region, until all of its team have reported.
struct RegionRun {
    struct Phase {
        uint64_t reported = 0;
        ThreadPhase sum;
        ConstructTimes of_the_busiest;
        uint64_t most_work_ns = 0;
        uint64_t most_with_locks_ns = 0;  ///< work and waits for locks
        uint64_t most_busy_ns = 0;        ///< outside waits for other threads and tasks
        // As the thread that began the region saw it.
        uint64_t end_ns = 0;
        uint64_t length_ns = 0;
    };

    Site* site = nullptr;
    bool has_begun = false;  ///< so `site` is the region's own
    std::optional<uint64_t> end_ns = {};
    uint64_t threads = 0;
    uint64_t threads_done = 0;
    Times times = {};
    uint64_t outermost_ns = 0;  ///< its length, unless it is nested
    uint64_t busy_ns = 0;       ///< its threads' time outside their waits for each other
    uint64_t most_busy_ns = 0;
    uint64_t phases_done = 0;
    std::vector<Phase> phases;  ///< those that follow, from `first_open` on
    size_t first_open = 0;
};

class Teams {
public:
    Teams(Analysis analysis, const Sites& sites)
        : analysis_(analysis),
          sites_(sites),
          overhead_cause_(analysis.cause("overhead")),
          small_tasks_cause_(analysis.cause("small tasks")) {}

    RegionRun& run_of(keel_id region);
    /// `is_primary` for the thread that began the region, whose phase ended at `end_ns`.
    void report(RegionRun& run, uint64_t phase, const ThreadPhase& thread_phase, bool is_primary,
                uint64_t end_ns);
    /// Starting or ending the team took this stretch.
    void add_overhead(Site& site, uint64_t end_ns, uint64_t ns);
    /// Forgets the run if nothing more is to come.
    void settle_if_done(keel_id region);
    void settle_all();

    /// Each is a sum over the threads of each region.
    struct Totals {
        uint64_t team_ns = 0;     ///< of the region's length
        uint64_t busiest_ns = 0;  ///< of its RegionRun::most_busy_ns
        uint64_t busy_ns = 0;
        uint64_t outside_ns = 0;
    };
    Totals outermost;
    uint64_t small_tasks = 0;
    uint64_t small_task_ns = 0;

private:
    void add_totals(const RegionRun& run);
    void judge(Site& site, const RegionRun::Phase& phase);

    Analysis analysis_;
    const Sites& sites_;
    uint32_t overhead_cause_;
    uint32_t small_tasks_cause_;
    std::unordered_map<keel_id, RegionRun> runs_;
    std::vector<decltype(runs_)::node_type> spare_runs_;  // to save two allocations for each run
    size_t open_phases_ = 0;
};

}  // namespace keel::openmp
