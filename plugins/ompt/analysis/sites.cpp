#include "sites.hpp"

namespace keel::openmp {

Site& Sites::named(const std::string& text, const std::string& function, const std::string& file,
                   uint64_t line) {
    return sites_.try_emplace({text, file}, Site{text, function, file, line}).first->second;
}

Site& Sites::of_label(const char* label) {
    Site& site = named(label);
    site.is_label = true;
    return site;
}

Site& Sites::named(const keel_location* location) {
    if (location == nullptr) return named("(unknown)");
    return named(location->text, location->function, location->file, location->line);
}

void Sites::add_row(const char* table, const Site& site, std::initializer_list<Cell> more) const {
    const auto known = [](const std::string& text) { return text.empty() ? Cell() : Cell(text); };
    std::vector<Cell> cells{site.text, known(site.function), known(site.file),
                            site.line != 0 ? Cell(site.line) : Cell()};
    cells.insert(cells.end(), more);
    analysis_->add_row(analysis_.get(), table, cells.data(), static_cast<uint32_t>(cells.size()));
}

void Sites::add_region(const Site& site) const {
    uint64_t imbalance_ns = 0;
    for (const auto& [construct, imbalance] : site.imbalances) {
        imbalance_ns += imbalance.lost_ns;
        if (imbalance.lost_ns != 0)
            add_row("openmp_imbalance", *construct.site,
                    {construct.kind, site.text, imbalance.count, imbalance.lost_ns,
                     imbalance.busiest_ns});
    }
    const Times& times = site.times;
    add_row("openmp_regions", site,
            {site.runs.count, site.threads != 0 ? Cell(site.threads) : Cell(), site.runs.total_ns,
             times.work_ns, times.barrier_ns, times.task_ns, times.lock_ns, times.outside_ns,
             times.task_ns + times.lock_ns + times.outside_ns,
             site.busiest_ns != 0 ? Cell(imbalance_ns) : Cell(), site.overhead_ns, site.busiest_ns,
             site.tasking_ns, site.tasking_work_ns});
}

void Sites::add_rows() const {
    for (const auto& [place, site] : sites_) {
        if (site.runs.count != 0) add_region(site);
        if (const Tally& serial = site.serial_after; serial.count != 0)
            add_row("openmp_serial", site, {serial.count, serial.total_ns, serial.max_ns});
        if (const Tally& tasks = site.tasks; tasks.count != 0)
            add_row("openmp_tasks", site,
                    {site.tasks_created, tasks.total_ns, tasks.max_ns, tasks.count});
        for (const auto& [kind, waits] : site.barriers)
            add_row("openmp_barriers", site,
                    {kind, waits.tally.count, waits.tally.total_ns, waits.tally.max_ns});
        for (const auto& [kind, waits] : site.locks)
            add_row("openmp_locks", site,
                    {kind, waits.acquisitions, waits.tally.total_ns, waits.tally.max_ns,
                     waits.held_ns, waits.unfinished_ns});
    }
}

}  // namespace keel::openmp
