// When each finding applies.
#pragma once

#include <analysis/links.hpp>

#include "page/processes.hpp"

namespace keel::analysis::page {

/// Tells of the stretches that the findings' causes claim. Those of one finding in one process come
/// in order and apart, by the page's clock.
class FindingStretches : public Collector {
public:
    using Visitor = std::function<void(size_t finding, const Process&, Stretch when)>;

    FindingStretches(const Report& report, const std::vector<Process>& processes, Visitor visit);

    /// Findings about waits between ranks share one cause, and only the matching of all ranks'
    /// messages tells them apart. Null if there is none of those.
    RankWaitVisitor rank_wait_visitor();
    /// After the last process and the last wait.
    void finish();

private:
    void on_claim(uint32_t cause, Stretch when) override;
    void on_samples(const trace::SampledProcess& sampled, const trace::Samples& samples,
                    const std::vector<BlamedSample>& blamed_samples) override;
    void end_process() override { by_cause_.clear(); }

    [[nodiscard]] std::vector<size_t> findings_of(const std::string& cause) const;
    void add(size_t finding, const Process& where, Stretch when);

    const Report& report_;
    const std::vector<Process>& processes_;
    Visitor visit_;
    std::vector<std::vector<size_t>> by_cause_;  // of the process that is being read
    std::vector<Stretch> growing_;               // by process, and then by finding
};

/// A finding's longest stretch, where the page's timeline shows it.
struct Focus {
    const Process* process = nullptr;  ///< null if the finding names no stretch of time
    Stretch when;
};

}  // namespace keel::analysis::page
