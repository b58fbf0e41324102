// The charts of a job: each rank against time, and the traffic between ranks.
#pragma once

#include "page/document.hpp"
#include "page/processes.hpp"
#include "page/steps.hpp"

namespace keel::analysis::page {

/// How much of each step of the run each rank spent communicating, on its main thread or its GPUs.
class RankRows : public Collector {
public:
    RankRows(const std::vector<Process>& processes, uint64_t duration_ns);

    /// Null for fewer than two ranks. Past that many rows, it takes every second rank, and so on.
    [[nodiscard]] Json to_json(size_t most_rows) const;

private:
    struct Times {
        Steps known;
        Steps communicating;
    };
    struct RankRow {
        const Process* process;  ///< the rank's with the most events
        std::string letters = {};
        double fraction = 0;  ///< of all its recorded time
    };

    void on_state(const keel_stretch& stretch) override;
    void end_process() override;

    uint64_t duration_ns_;
    size_t step_count_ = 0;
    std::map<int32_t, RankRow> rows_;
    std::array<std::optional<Times>, 2> times_;  // of the main thread, and of the GPUs
};

/// Null if no messages were recorded. With more ranks than `most_side`, a cell has several.
Json traffic_of(const Report& report, size_t most_side);

}  // namespace keel::analysis::page
