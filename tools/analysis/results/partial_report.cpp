#include <analysis/partial_report.hpp>

#include "path/trail.hpp"

namespace keel::analysis {

PartialReport::PartialReport(const Analysers& analysers) {
    for (const TableRules& rules : analysers.tables) tables.emplace_back(rules);
}

void PartialReport::shift(const std::string* host, uint64_t by_ns) {
    const auto move = [by_ns](trace::Stretch& stretch) {
        stretch = {stretch.begin_ns + by_ns, stretch.end_ns + by_ns};
    };
    const auto move_all = [&](auto& items) {
        for (auto& item : items) {
            if (host != nullptr && item.host != *host) continue;
            move(item.life);
            std::ranges::for_each(item.recorded, move);
        }
    };
    move_all(processes);
    move_all(main_processes);
    for (const auto& trail : trails)
        if (host == nullptr || trail->host == *host) trail->shift_ns += by_ns;
}

std::vector<trace::Stretch> PartialReport::recorded() const {
    std::vector<trace::Stretch> all;
    for (const ProcessFacts& process : processes)
        std::ranges::copy(process.recorded, std::back_inserter(all));
    for (const MainProcess& main_process : main_processes)
        std::ranges::copy(main_process.recorded, std::back_inserter(all));
    return union_of(std::move(all));
}

void PartialReport::add(PartialReport&& other) {
    // As in the reader, the first process of each host says when that host booted.
    uint64_t shift_ns = 0;
    if (!other.clock.host.empty()) {
        if (clock.host.empty()) clock = other.clock;
        boot_times_.try_emplace(clock.host, clock.boot_wall_ns);
        shift_ns =
            boot_times_.try_emplace(other.clock.host, other.clock.boot_wall_ns).first->second -
            clock.boot_wall_ns;
    }
    other.shift(nullptr, shift_ns);
    if (other.begin_ns != UINT64_MAX) begin_ns = std::min(begin_ns, other.begin_ns + shift_ns);
    std::ranges::move(other.processes, std::back_inserter(processes));
    std::ranges::move(other.main_processes, std::back_inserter(main_processes));
    std::ranges::move(other.trails, std::back_inserter(trails));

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
