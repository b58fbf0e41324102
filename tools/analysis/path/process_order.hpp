// How the path gets from one process to another without a message.
#pragma once

#include "path/run_trails.hpp"

namespace keel::analysis {

/// Times are on the run's clock. A process lives from the start to the end of what it recorded.
class ProcessOrder {
public:
    struct Step {
        uint32_t process;
        uint64_t ns;
        bool is_other_rank = false;
    };

    explicit ProcessOrder(const RunTrails& run);

    [[nodiscard]] Stretch life_of(uint32_t process) const;

    /// Who was there before a process of this rank that begins at `ns`: the youngest relative that
    /// lives, the first of the other ranks that live, or the last to have ended.
    [[nodiscard]] std::optional<Step> before(uint64_t ns, int64_t rank) const;
    /// A helper that outlives its elder by a moment does not decide how long the run takes.
    [[nodiscard]] std::optional<Step> older_process_of(uint32_t last) const;
    /// The last process to end within `when`, if the main thread of `parent` did little but wait
    /// for it.
    [[nodiscard]] std::optional<Step> awaited_by(uint32_t parent, Stretch when) const;

private:
    [[nodiscard]] bool are_related(int64_t rank, uint32_t process) const {
        return rank < 0 || run_[process].rank < 0 || run_[process].rank == rank;
    }

    const RunTrails& run_;
    std::vector<uint32_t> by_begin_;
    std::vector<uint32_t> last_to_end_;  // of the first so many of `by_begin_`
    std::vector<uint32_t> by_end_;       // only those with events
};

}  // namespace keel::analysis
