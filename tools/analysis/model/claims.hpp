// The stretches that analysers claim for their causes in one process, and how they overlap.
//
// Which causes become findings is only known once all processes are merged. So the result is the
// time for each set of causes that claimed the same moments, and that adds up over processes.
#pragma once

#include <analysis/partial_report.hpp>

#include "code/blame.hpp"
#include "model/packed_blocks.hpp"
#include "model/unrecorded.hpp"

namespace keel::analysis {

class Claims {
public:
    static constexpr uint32_t whole_process = UINT32_MAX;
    /// Is told of the recorded parts of each claim.
    using Listener = std::function<void(uint32_t cause, Stretch when)>;

    explicit Claims(BlockStore& store) : log_(store) {}

    uint32_t cause(const std::string& name);
    [[nodiscard]] size_t cause_count() const { return names_.size(); }
    [[nodiscard]] const std::vector<std::string>& cause_names() const { return names_; }

    /// A process's GPUs run side by side, so a claim on one of them counts for its share.
    void add(uint32_t cause, uint64_t begin_ns, uint64_t end_ns, uint32_t gpu = whole_process) {
        if (begin_ns < end_ns) log_.add() = {begin_ns, end_ns, cause, gpu};
    }

    /// Says that this stack, which may be null, is behind so much of the cause's time.
    void blame(uint32_t cause, const keel_stack* stack, uint64_t ns,
               Evidence evidence = Evidence::exact) {
        if (stack != nullptr) blamed_[stack][{cause, evidence}] += ns;
    }
    void add_lines_to(CauseLines& lines) const;

    /// `gpus` are the numbers of those that share the time. A claim on another is on the process.
    /// Each of the `blamed_samples` learns which causes have claimed its moment.
    ClaimedTime settle(Stretch life, const Unrecorded& unrecorded,
                       const std::vector<uint32_t>& gpus,
                       std::span<BlamedSample> blamed_samples = {}, const Listener& listener = {});

    struct Claim {
        uint64_t begin_ns;
        uint64_t end_ns;
        uint32_t cause;
        uint32_t gpu;
    };

private:
    std::vector<std::string> names_;
    std::map<std::string, uint32_t> numbers_;
    SortedLog<Claim> log_;
    std::unordered_map<const keel_stack*, std::map<std::pair<uint32_t, Evidence>, uint64_t>>
        blamed_;
};

}  // namespace keel::analysis
