#include "results/findings.hpp"

#include <algorithm>

namespace keel::analysis {
namespace {

constexpr double least_share_of_run = 0.05;
constexpr uint64_t least_ns = 1'000'000;
/// Another kind is named if it fits this much of a finding's time.
constexpr double least_overlap = 0.1;

/// The claimed time that no finding has taken yet, added up over the processes.
class Unclaimed {
public:
    explicit Unclaimed(const ClaimedTime& claimed) : left_(claimed) {
        for (auto& entry : left_)
            for (const std::string& cause : entry.first) by_cause_[cause].push_back(&entry);
    }

    /// Makes the prefix one cause, which has the time of all that begin with it.
    void join(const std::string& prefix) {
        auto& entries = by_cause_[prefix];
        entries.clear();
        const auto belongs = [&](const std::string& cause) { return cause.starts_with(prefix); };
        for (auto& entry : left_)
            if (std::ranges::any_of(entry.first, belongs)) entries.push_back(&entry);
    }

    uint64_t of(const std::string& cause) {
        uint64_t ns = 0;
        for (const auto* entry : by_cause_[cause]) ns += entry->second;
        return ns;
    }

    /// Takes that fraction of a cause's time. Returns how much of it the other causes had claimed.
    std::map<std::string, uint64_t> take(const std::string& cause, double fraction) {
        std::map<std::string, uint64_t> overlaps;
        for (auto* entry : by_cause_[cause]) {
            const uint64_t ns = std::min(
                entry->second, saturated(static_cast<long double>(entry->second) * fraction));
            entry->second -= ns;
            for (const std::string& other : entry->first) overlaps[other] += ns;
            if (!entry->first.contains(cause)) overlaps[cause] += ns;
        }
        return overlaps;
    }

private:
    ClaimedTime left_;
    std::map<std::string, std::vector<ClaimedTime::value_type*>> by_cause_;
};

std::vector<std::string> other_kinds(const Finding& finding,
                                     const std::map<std::string, uint64_t>& overlaps,
                                     const std::vector<Proposal>& proposals, uint64_t taken_ns) {
    std::map<std::string, uint64_t> by_kind;
    for (const Proposal& other : proposals)
        if (const auto found = overlaps.find(other.cause);
            found != overlaps.end() && other.finding.kind != finding.kind)
            by_kind[other.finding.kind] += found->second;
    std::vector<std::string> kinds;
    for (const auto& [kind, ns] : by_kind)
        if (static_cast<double>(ns) > least_overlap * static_cast<double>(taken_ns))
            kinds.push_back(kind);
    return kinds;
}

/// Claims keep findings apart within a process. One that compares processes, such as a slow rank's
/// delay, may still cover time in which that rank's own faults lie. Those then share what is left.
void fit_into_run(std::vector<Finding>& compared, std::vector<Finding>& claimed, uint64_t left_ns) {
    for (Finding& finding : compared)
        left_ns -= finding.time_ns = std::min(finding.time_ns, left_ns);
    long double claimed_ns = 0;
    for (const Finding& finding : claimed) claimed_ns += finding.time_ns;
    if (claimed_ns > left_ns)
        for (Finding& finding : claimed)
            finding.time_ns = saturated(finding.time_ns / claimed_ns * left_ns);
}

}  // namespace

std::vector<Finding> choose_findings(std::vector<Proposal> proposals, const ClaimedTime& claimed,
                                     const Report& report) {
    const auto is_worth_saying = [&](uint64_t ns, double least_share) {
        return ns >= least_ns &&
               static_cast<double>(ns) >= std::max(least_share_of_run, least_share) *
                                              static_cast<double>(report.recorded_ns);
    };
    std::ranges::stable_sort(proposals, std::greater(), &Proposal::precedence);
    Unclaimed unclaimed(claimed);
    std::vector<Finding> findings;
    std::vector<Finding> compared;
    for (const Proposal& proposal : proposals) {
        Finding finding = proposal.finding;
        if (proposal.cause_is_prefix) unclaimed.join(proposal.cause);
        const bool has_own_time = finding.time_ns != 0;
        const uint64_t free_ns = unclaimed.of(proposal.cause);
        if (!has_own_time) finding.time_ns = free_ns / report.side_by_side;
        if (!is_worth_saying(finding.time_ns, proposal.least_share)) continue;
        const double fraction = !has_own_time || free_ns == 0
                                    ? 1
                                    : std::min(1.0, static_cast<double>(finding.time_ns) *
                                                        static_cast<double>(report.side_by_side) /
                                                        static_cast<double>(free_ns));
        auto overlaps = unclaimed.take(proposal.cause, fraction);
        finding.also = other_kinds(finding, overlaps, proposals, overlaps[proposal.cause]);
        (has_own_time ? compared : findings).push_back(std::move(finding));
    }
    fit_into_run(compared, findings, report.recorded_ns);
    findings.insert(findings.begin(), compared.begin(), compared.end());
    std::erase_if(findings,
                  [&](const Finding& finding) { return !is_worth_saying(finding.time_ns, 0); });
    std::ranges::stable_sort(findings, std::greater(), &Finding::time_ns);
    return findings;
}

}  // namespace keel::analysis
