// OpenMP's forks, joins and teams of threads.
//
// A team's members are known only once they have all begun, which is after the first one's record.
// So a record names its region by a number, and a TeamHistory later gives the team for it.
#pragma once

#include <keel/cpp/values.hpp>

#include "definitions.hpp"
#include "records.hpp"

namespace keel::otf2 {

class Teams {
public:
    explicit Teams(Definitions& definitions) : definitions_(definitions) {}

    /// `depth` is the number of spans that are open on the location.
    void add_region(const keel_event& region, OTF2_LocationRef location, size_t depth,
                    SpanRecords& records) {
        const auto [entry, is_new] = series_.try_emplace({location, depth});
        Series& series = entry->second;
        if (is_new) {
            series.history = definitions_.team_histories.size();
            definitions_.team_histories.emplace_back();
        }
        close_region(series);
        series.region = {region.process, region.id};
        by_region_[series.region] = &series;
        records.after_enter.add(Record::fork, number_of(region, "requested_parallelism"));
        records.before_leave.add(Record::join);
    }

    /// Does nothing unless `work` is one thread's part of a region.
    void add_member(const keel_event& work, OTF2_LocationRef location, SpanRecords& records) {
        const auto region = by_region_.find({work.process, work.parent});
        if (region == by_region_.end()) return;
        const uint64_t thread_number = number_of(work, "index", KEEL_NONE);
        if (thread_number == KEEL_NONE) return;
        Series& series = *region->second;
        series.members.emplace_back(thread_number,
                                    definitions_.participants[OTF2_PARADIGM_OPENMP].add(location));
        records.before_enter.add(Record::team_begin, series.history, series.region_number);
        records.after_leave.add(Record::team_end, series.history, series.region_number);
    }

    void finish() {
        for (auto& [where, series] : series_) close_region(series);
    }

private:
    using RegionId = std::pair<uint32_t, keel_id>;  // the process, and the event's ID there

    /// One thread's regions at one depth, which follow each other in time.
    struct Series {
        size_t history = 0;
        uint64_t region_number = 0;
        RegionId region;
        std::vector<std::pair<uint64_t, uint32_t>> members;  // thread number, and participant
    };

    void close_region(Series& series) {
        by_region_.erase(series.region);
        if (series.members.empty()) return;
        std::ranges::sort(series.members);
        std::vector<uint64_t> members;
        for (const auto& [thread_number, participant] : series.members)
            members.push_back(participant);
        series.members.clear();

        const auto [team, is_new] = teams_.try_emplace(members);
        if (is_new)
            team->second = definitions_.add(
                {.name = definitions_.strings.add("Thread team " + std::to_string(teams_.size())),
                 .paradigm = OTF2_PARADIGM_OPENMP,
                 .members = members});
        TeamHistory& history = definitions_.team_histories[series.history];
        if (history.empty() || history.rbegin()->second != team->second)
            history[series.region_number] = team->second;
        ++series.region_number;
    }

    Definitions& definitions_;
    std::map<std::pair<OTF2_LocationRef, size_t>, Series> series_;
    std::map<RegionId, Series*> by_region_;
    std::map<std::vector<uint64_t>, OTF2_CommRef> teams_;
};

}  // namespace keel::otf2
