#include "teams.hpp"

#include <algorithm>

namespace keel::openmp {
namespace {

/// Lost events can leave runs and phases that never get all their reports.
constexpr size_t most_open = 1 << 17;

/// Creating a task, queueing it and taking it costs up to this, with Keel's own events. So a task
/// that runs for less than a few times as long is too small.
constexpr uint64_t task_cost_ns = 2'000;
constexpr uint64_t longest_small_task_ns = 5'000;

/// The one in which the busiest thread is furthest ahead of the average, if that explains most of
/// its lead. Otherwise it is the region's own code.
Construct uneven_construct(Site& region, const RegionRun::Phase& phase) {
    Construct uneven{&region};
    uint64_t most_ns = (phase.most_work_ns - phase.sum.times.work_ns / phase.reported) / 2;
    for (const auto& [construct, ns] : phase.of_the_busiest.longest) {
        const uint64_t lead_ns =
            ns - std::min(ns, phase.sum.constructs.of(construct) / phase.reported);
        if (lead_ns <= most_ns) continue;
        uneven = construct;
        most_ns = lead_ns;
    }
    return uneven;
}

}  // namespace

void ConstructTimes::add(const Construct& construct, uint64_t ns) {
    auto* shortest = longest.data();
    for (auto& entry : longest) {
        if (entry.first == construct) {
            entry.second += ns;
            return;
        }
        if (entry.second < shortest->second) shortest = &entry;
    }
    if (ns > shortest->second) *shortest = {construct, ns};
}

uint64_t ConstructTimes::of(const Construct& construct) const {
    for (const auto& [known, ns] : longest)
        if (known == construct) return ns;
    return 0;
}

void ThreadPhase::add_lock_wait(uint32_t cause, uint64_t ns) {
    auto known = std::ranges::find(lock_waits, cause, &std::pair<uint32_t, uint64_t>::first);
    if (known == lock_waits.end()) known = lock_waits.emplace(known, cause, 0);
    known->second += ns;
}

RegionRun& Teams::run_of(keel_id region) {
    if (runs_.size() + open_phases_ > most_open) settle_all();
    if (const auto known = runs_.find(region); known != runs_.end()) return known->second;
    if (spare_runs_.empty()) return runs_[region];
    spare_runs_.back().key() = region;
    RegionRun& run = runs_.insert(std::move(spare_runs_.back())).position->second;
    spare_runs_.pop_back();
    run.phases.clear();
    return run = {.phases = std::move(run.phases)};
}

void Teams::report(RegionRun& run, uint64_t number, const ThreadPhase& thread_phase,
                   bool is_primary, uint64_t end_ns) {
    if (number < run.phases_done) return;
    const uint64_t index = run.first_open + (number - run.phases_done);
    if (index > run.phases.size()) return;  // its earlier phases were given up
    if (index == run.phases.size()) {
        run.phases.emplace_back();
        ++open_phases_;
    }
    RegionRun::Phase& phase = run.phases[index];
    const Times& times = thread_phase.times;
    if (times.work_ns >= phase.most_work_ns) phase.of_the_busiest = thread_phase.constructs;
    for (const auto& [construct, ns] : thread_phase.constructs.longest)
        if (ns != 0) phase.sum.constructs.add(construct, ns);
    phase.most_with_locks_ns = std::max(phase.most_with_locks_ns, times.work_ns + times.lock_ns);
    phase.most_work_ns = std::max(phase.most_work_ns, times.work_ns);
    phase.most_busy_ns =
        std::max(phase.most_busy_ns, times.work_ns + times.lock_ns + times.outside_ns);
    phase.sum.times = phase.sum.times + times;
    phase.sum.tasks += thread_phase.tasks;
    phase.sum.task_work_ns += thread_phase.task_work_ns;
    for (const auto& [cause, ns] : thread_phase.lock_waits) phase.sum.add_lock_wait(cause, ns);
    if (is_primary) {
        phase.end_ns = end_ns;
        phase.length_ns = times.total_ns();
    }
    if (++phase.reported < run.threads || index != run.first_open) return;

    judge(*run.site, phase);
    --open_phases_;
    ++run.phases_done;
    if (2 * ++run.first_open < run.phases.size()) return;
    run.phases.erase(run.phases.begin(),
                     run.phases.begin() + static_cast<ptrdiff_t>(run.first_open));
    run.first_open = 0;
}

// The claims lie side by side before the phase's end, since that is where threads wait.
void Teams::judge(Site& site, const RegionRun::Phase& phase) {
    const ThreadPhase& sum = phase.sum;
    const uint64_t threads = phase.reported;
    site.busiest_ns += phase.most_work_ns;
    if (threads < 2) return;
    uint64_t claimed_ns = 0;
    const auto claim = [&](uint32_t cause, uint64_t ns) {
        ns = std::min(ns, phase.length_ns - claimed_ns);
        claimed_ns += ns;
        analysis_.claim(cause, phase.end_ns - claimed_ns, phase.end_ns - claimed_ns + ns);
        return ns;
    };
    // The threads that leave a queue first go on to wait at the barrier for the others.
    const uint64_t queued_ns = sum.times.lock_ns / threads;
    const uint64_t locks_ns = std::max(queued_ns, phase.most_with_locks_ns - phase.most_work_ns);
    const auto less_locks = [&](uint64_t ns) { return ns - std::min(ns, locks_ns - queued_ns); };
    for (const auto& [cause, ns] : sum.lock_waits)
        claim(cause, static_cast<uint64_t>(__uint128_t{locks_ns} * ns /
                                           std::max({sum.times.lock_ns, ns, uint64_t{1}})));

    const uint64_t waits_ns = sum.times.barrier_ns + sum.times.task_ns;
    if (sum.tasks != 0 && sum.task_work_ns < sum.tasks * longest_small_task_ns &&
        sum.tasks * task_cost_ns > sum.times.work_ns / 10) {
        small_tasks += sum.tasks;
        small_task_ns += sum.task_work_ns;
        claim(small_tasks_cause_,
              (waits_ns + std::min(sum.times.work_ns, sum.tasks * task_cost_ns)) / threads);
    } else if (sum.tasks != 0 || sum.times.task_ns != 0) {
        site.tasking_ns += phase.length_ns;
        site.tasking_work_ns += sum.times.work_ns;
        claim(sites_.cause(site.tasking_cause, "tasks", site), less_locks(waits_ns / threads));
    } else {
        const uint64_t busy_ns = sum.times.work_ns + sum.times.lock_ns + sum.times.outside_ns;
        const Construct construct = uneven_construct(site, phase);
        Imbalance& imbalance = site.imbalances[construct];
        if (!imbalance.cause)
            imbalance.cause = analysis_.cause(cause_at(construct.kind + (" in " + site.text),
                                                       construct.site->text, construct.site->file));
        imbalance.count += phase.length_ns != 0;
        imbalance.busiest_ns += phase.most_work_ns;
        imbalance.lost_ns +=
            claim(*imbalance.cause, std::min(phase.most_work_ns - sum.times.work_ns / threads,
                                             less_locks(phase.most_busy_ns - busy_ns / threads)));
        site.overhead_ns +=
            claim(overhead_cause_, phase.length_ns - std::min(phase.length_ns, phase.most_busy_ns));
    }
}

void Teams::add_overhead(Site& site, uint64_t end_ns, uint64_t ns) {
    site.overhead_ns += ns;
    analysis_.claim(overhead_cause_, end_ns - ns, end_ns);
}

void Teams::add_totals(const RegionRun& run) {
    if (run.site == nullptr) return;
    run.site->times = run.site->times + run.times;
    run.site->threads = std::max(run.site->threads, run.threads);
    if (run.outermost_ns == 0) return;
    const uint64_t busiest_ns = run.threads * std::min(run.most_busy_ns, run.outermost_ns);
    outermost.team_ns += run.threads * run.outermost_ns;
    outermost.busiest_ns += busiest_ns;
    outermost.busy_ns += std::min(run.busy_ns, busiest_ns);
    outermost.outside_ns += run.times.outside_ns;
}

void Teams::settle_if_done(keel_id region) {
    const auto found = runs_.find(region);
    if (found == runs_.end()) return;
    const RegionRun& run = found->second;
    if (!run.end_ns || run.threads_done < run.threads) return;
    add_totals(run);
    open_phases_ -= run.phases.size() - run.first_open;
    spare_runs_.push_back(runs_.extract(found));
}

void Teams::settle_all() {
    for (const auto& [region, run] : runs_) add_totals(run);
    runs_.clear();
    open_phases_ = 0;
}

}  // namespace keel::openmp
