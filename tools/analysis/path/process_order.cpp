#include "path/process_order.hpp"

namespace keel::analysis {

ProcessOrder::ProcessOrder(const RunTrails& run) : run_(run) {
    for (uint32_t process = 0; process < run.all.size(); ++process) {
        if (run[process].recorded.empty()) continue;
        by_begin_.push_back(process);
        if (run[process].has_events) by_end_.push_back(process);
    }
    // Launchers list sampled processes in another order than one reader does.
    const auto sort = [this](std::vector<uint32_t>& processes, uint64_t Stretch::* time) {
        std::ranges::sort(processes, {}, [&](uint32_t process) {
            return std::pair<uint64_t, std::string_view>(life_of(process).*time, run_[process].key);
        });
    };
    sort(by_begin_, &Stretch::begin_ns);
    sort(by_end_, &Stretch::end_ns);
    for (const uint32_t process : by_begin_)
        last_to_end_.push_back(last_to_end_.empty() ||
                                       life_of(process).end_ns > life_of(last_to_end_.back()).end_ns
                                   ? process
                                   : last_to_end_.back());
}

Stretch ProcessOrder::life_of(uint32_t process) const {
    const Trail& trail = run_[process];
    return {trail.recorded.front().begin_ns + trail.shift_ns,
            trail.recorded.back().end_ns + trail.shift_ns};
}

std::optional<ProcessOrder::Step> ProcessOrder::before(uint64_t ns, int64_t rank) const {
    const auto count = static_cast<size_t>(
        std::ranges::lower_bound(by_begin_, ns, {},
                                 [this](uint32_t process) { return life_of(process).begin_ns; }) -
        by_begin_.begin());
    if (count == 0) return {};
    const uint32_t last = last_to_end_[count - 1];
    if (life_of(last).end_ns < ns) return Step{last, life_of(last).end_ns};
    Step first{last, ns, true};
    for (size_t index = count; index-- > 0 && life_of(last_to_end_[index]).end_ns >= ns;) {
        const uint32_t process = by_begin_[index];
        if (life_of(process).end_ns < ns) continue;
        if (are_related(rank, process)) return Step{process, ns};
        first = {process, life_of(process).begin_ns, true};
    }
    return first;
}

std::optional<ProcessOrder::Step> ProcessOrder::older_process_of(uint32_t last) const {
    const Stretch life = life_of(last);
    const uint64_t moment_ns = (life.end_ns - life.begin_ns) / 20;
    for (const uint32_t process : by_begin_) {
        const Stretch elder = life_of(process);
        if (elder.begin_ns >= life.begin_ns) break;
        if (run_[process].rank == run_[last].rank && elder.end_ns + moment_ns >= life.end_ns)
            return Step{process, std::min(elder.end_ns, life.end_ns)};
    }
    return {};
}

std::optional<ProcessOrder::Step> ProcessOrder::awaited_by(uint32_t parent, Stretch when) const {
    const auto after = std::ranges::upper_bound(
        by_end_, when.end_ns, {}, [this](uint32_t process) { return life_of(process).end_ns; });
    if (after == by_end_.begin() || after[-1] == parent ||
        !are_related(run_[parent].rank, after[-1]))
        return {};
    const Stretch child = life_of(after[-1]);
    if (child.end_ns <= when.begin_ns || child.begin_ns <= life_of(parent).begin_ns) return {};

    Trail& trail = run_[parent];
    ThreadTrail& main = *trail.threads.at(0);
    uint64_t waited_ns = 0;
    main.samples.find_last(main.sample_cursor,
                           std::max(child.begin_ns, when.begin_ns) - trail.shift_ns,
                           child.end_ns - trail.shift_ns, [&](const TrailSample& sample) {
                               waited_ns += sample.awaits_other != 0 ? sample.weight_ns : 0;
                               return false;
                           });
    if (3 * waited_ns < 2 * length_of(run_[after[-1]].recorded)) return {};
    return Step{after[-1], child.end_ns};
}

}  // namespace keel::analysis
