#include <analysis/share.hpp>

namespace keel::analysis {

Share::Share(const Analysers& analysers) {
    for (const TableRules& rules : analysers.tables) tables.emplace_back(rules);
}

void Share::add(Share&& other) {
    // As in the reader, the first process of each host says when that host booted.
    uint64_t shift_ns = 0;
    if (!other.clock.host.empty()) {
        if (clock.host.empty()) clock = other.clock;
        boot_times_.try_emplace(clock.host, clock.boot_wall_ns);
        shift_ns =
            boot_times_.try_emplace(other.clock.host, other.clock.boot_wall_ns).first->second -
            clock.boot_wall_ns;
    }
    const auto shift = [shift_ns](trace::Stretch& stretch) {
        stretch = {stretch.begin_ns + shift_ns, stretch.end_ns + shift_ns};
    };
    if (other.begin_ns != UINT64_MAX) begin_ns = std::min(begin_ns, other.begin_ns + shift_ns);
    for (ProcessFacts& process : other.processes) {
        shift(process.life);
        std::ranges::for_each(process.recorded, shift);
        processes.push_back(std::move(process));
    }
    for (Lead& lead : other.leads) {
        shift(lead.life);
        std::ranges::for_each(lead.recorded, shift);
        leads.push_back(std::move(lead));
    }

    if (run.empty()) run = other.run;
    for (size_t i = 0; i < tables.size(); ++i) tables[i].add(std::move(other.tables[i]));
    for (const auto& [causes, ns] : other.claimed) claimed[causes] += ns;
    for (const auto& [line, ns] : other.lines) lines[line] += ns;
    for (const auto& [library, ns] : other.without_lines) without_lines[library] += ns;
    samples += other.samples;
    sampling.add(other.sampling);
    failures.insert(failures.end(), other.failures.begin(), other.failures.end());
    damage.merge(other.damage);
    reading_notices.merge(other.reading_notices);
    broken_analysers.merge(other.broken_analysers);
    meanings.merge(other.meanings);
}

}  // namespace keel::analysis
