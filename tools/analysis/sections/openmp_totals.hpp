// What the OpenMP section adds up for each place in the source, and the tables drawn from that.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <analysis/section.hpp>
#include <map>
#include <string>
#include <string_view>
#include <tuple>

namespace keel::analysis::openmp {

/// Thread time that was not work. Tasks that ran during a wait are not in it.
struct Waits {
    uint64_t barrier_ns = 0;
    uint64_t task_ns = 0;  ///< in taskwait and at the end of a taskgroup
    uint64_t lock_ns = 0;

    [[nodiscard]] uint64_t total() const { return barrier_ns + task_ns + lock_ns; }
    Waits& operator+=(const Waits& other) {
        barrier_ns += other.barrier_ns;
        task_ns += other.task_ns;
        lock_ns += other.lock_ns;
        return *this;
    }
};

struct Tally {
    uint64_t count = 0;
    uint64_t total_ns = 0;
    uint64_t max_ns = 0;

    void add(uint64_t ns) {
        ++count;
        total_ns += ns;
        max_ns = std::max(max_ns, ns);
    }
};

struct Site {
    Tally runs;  ///< of the region here, by the wall clock
    uint64_t threads = 0;
    uint64_t work_ns = 0;
    Waits waits;
    /// Over the runs whose whole team was seen: all their work, that of each one's busiest thread,
    /// and that of its average thread.
    uint64_t compared_ns = 0;
    uint64_t busiest_ns = 0;
    uint64_t average_ns = 0;
    Tally serial_after;

    uint64_t tasks_created = 0;
    Tally task_parts;

    struct Wait {
        Tally waits;
        uint64_t acquisitions = 0;
        uint64_t held_ns = 0;
        uint64_t unfinished_ns = 0;  ///< of `waits`, in those that had not ended with the trace
    };
    /// By the name of their kind, which lives as long as the trace.
    std::map<std::string_view, Wait> barriers;
    std::map<std::string_view, Wait> locks;
};

struct Place {
    std::string text;
    std::string function;
    std::string file;
    uint64_t line = 0;

    bool operator<(const Place& other) const {
        return std::tie(text, file) < std::tie(other.text, other.file);
    }
};

struct Totals {
    std::map<Place, Site> sites;
    Tally serial_at_start;
    uint64_t parallel_ns = 0;  ///< in regions that are not nested

    void add_tables(Results& results) const {
        Table regions = table("openmp_regions", "OpenMP parallel regions", "region", 20,
                              {{"count", "runs", Unit::count},
                               {"threads", "threads", Unit::count},
                               {"total_ns", "time", Unit::ns},
                               {"work_ns", "work", Unit::ns},
                               {"barrier_wait_ns", "barrier wait", Unit::ns},
                               {"task_wait_ns", "", Unit::ns},
                               {"lock_wait_ns", "", Unit::ns},
                               {"other_wait_ns", "other wait", Unit::ns},
                               {"imbalance", "imbalance", Unit::fraction},
                               {"imbalance_ns", "", Unit::ns}});
        Table serial = table("openmp_serial", "Serial time outside OpenMP regions", "after", 21,
                             {{"count", "stretches", Unit::count},
                              {"total_ns", "time", Unit::ns},
                              {"max_ns", "longest", Unit::ns}});
        const std::vector<Column> wait_columns{{"kind", "kind"},
                                               {"count", "count", Unit::count},
                                               {"wait_ns", "wait", Unit::ns},
                                               {"max_wait_ns", "longest", Unit::ns}};
        Table barriers = table("openmp_barriers", "OpenMP barriers and task waits", "location", 22,
                               wait_columns);
        Table tasks = table("openmp_tasks", "OpenMP tasks", "task", 23,
                            {{"count", "created", Unit::count},
                             {"work_ns", "work", Unit::ns},
                             {"mean_ns", "mean", Unit::ns},
                             {"max_ns", "longest", Unit::ns}});
        Table locks = table("openmp_locks", "OpenMP locks", "location", 24, wait_columns);
        locks.columns.push_back({"held_ns", "held", Unit::ns});
        locks.columns.push_back({"unfinished_wait_ns", "", Unit::ns});

        uint64_t serial_ns = 0;
        const auto add_serial = [&](const Place& place, const Tally& tally) {
            if (tally.count != 0)
                add_row(serial, place, {tally.count, tally.total_ns, tally.max_ns});
            serial_ns += tally.total_ns;
        };
        add_serial({"the program's start"}, serial_at_start);
        for (const auto& [place, site] : sites) {
            if (site.runs.count != 0) add_row(regions, place, region_cells(site));
            add_serial(place, site.serial_after);
            for (const auto& [kind, barrier] : site.barriers)
                add_row(barriers, place,
                        {std::string(kind), barrier.waits.count, barrier.waits.total_ns,
                         barrier.waits.max_ns});
            if (site.task_parts.count != 0)
                add_row(
                    tasks, place,
                    {site.tasks_created, site.task_parts.total_ns,
                     site.tasks_created != 0 ? Cell(site.task_parts.total_ns / site.tasks_created)
                                             : Cell(),
                     site.task_parts.max_ns});
            for (const auto& [kind, lock] : site.locks)
                add_row(locks, place,
                        {std::string(kind), lock.acquisitions, lock.waits.total_ns,
                         lock.waits.max_ns, lock.held_ns, lock.unfinished_ns});
        }

        const bool has_team =
            std::ranges::any_of(sites, [](const auto& entry) { return entry.second.threads > 1; });
        if (has_team && barriers.rows.empty())
            results.notices.emplace_back(
                "no ompt.sync_region_wait was recorded, so waits at barriers count as work");
        regions.in_summary = true;
        if (parallel_ns != 0)
            regions.footer = fmt::format(
                "Work and waits add up all threads. Serial time, outside regions: {} ({}).",
                format_ns(serial_ns),
                format_cell(ratio(serial_ns, serial_ns + parallel_ns), Unit::fraction));
        add_ranked(results, std::move(regions), "total_ns");
        add_ranked(results, std::move(serial), "total_ns");
        add_ranked(results, std::move(barriers), "wait_ns");
        add_ranked(results, std::move(tasks), "work_ns");
        add_ranked(results, std::move(locks), "wait_ns");
    }

private:
    static double ratio(uint64_t part, uint64_t whole) {
        return static_cast<double>(part) / static_cast<double>(whole);
    }

    static std::vector<Cell> region_cells(const Site& site) {
        Cell imbalance;
        Cell imbalance_ns;
        if (site.busiest_ns != 0) {
            const uint64_t excess_ns = site.busiest_ns - site.average_ns;
            imbalance = ratio(excess_ns, site.busiest_ns);
            imbalance_ns =
                saturated(static_cast<double>(excess_ns) * ratio(site.work_ns, site.compared_ns));
        }
        const Waits& waits = site.waits;
        return {site.runs.count,  site.threads,  site.runs.total_ns, site.work_ns,
                waits.barrier_ns, waits.task_ns, waits.lock_ns,      waits.task_ns + waits.lock_ns,
                imbalance,        imbalance_ns};
    }

    static Table table(const char* key, const char* title, const char* heading, int rank,
                       const std::vector<Column>& columns) {
        Table made{key,
                   title,
                   {{"location", heading, Unit::name},
                    {"function", ""},
                    {"file", ""},
                    {"line", "", Unit::count}}};
        made.columns.insert(made.columns.end(), columns.begin(), columns.end());
        made.rank = rank;
        return made;
    }

    static void add_row(Table& table, const Place& place, const std::vector<Cell>& cells) {
        const auto known = [](const std::string& text) { return text.empty() ? Cell() : text; };
        std::vector<Cell>& row = table.rows.emplace_back(
            std::vector<Cell>{place.text, known(place.function), known(place.file),
                              place.line != 0 ? Cell(place.line) : Cell()});
        row.insert(row.end(), cells.begin(), cells.end());
    }

    static void add_ranked(Results& results, Table table, const std::string& key) {
        table.sort_by(key);
        results.tables.push_back(std::move(table));
    }
};

}  // namespace keel::analysis::openmp
