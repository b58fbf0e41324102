#include "results/findings.hpp"

#include <algorithm>

#include "code/lines.hpp"

namespace keel::analysis {
namespace {

constexpr double least_share_of_run = 0.05;
constexpr uint64_t least_ns = 1'000'000;
/// Another kind is named if it fits this much of a finding's time.
constexpr double least_overlap = 0.1;
/// A general finding below this also comes after a third party's that has a lower one.
constexpr int32_t least_precedence_of_faults = 10;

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

/// The kinds of the other findings that claimed much of the same time. Hot functions are left out,
/// since all time is in some function.
std::vector<std::string> other_kinds(const Finding& finding,
                                     const std::map<std::string, uint64_t>& overlaps,
                                     const std::vector<Proposal>& proposals, uint64_t taken_ns,
                                     uint64_t concurrent_processes) {
    std::map<std::string, uint64_t> by_kind;
    for (const Proposal& other : proposals)
        if (const auto found = overlaps.find(other.finding.cause);
            found != overlaps.end() && other.finding.kind != finding.kind &&
            (other.precedence != 0 || !is_general(other.finding.cause)))
            by_kind[other.finding.kind] +=
                other.time_is_limit
                    ? std::min(found->second, other.finding.time_ns * concurrent_processes)
                    : found->second;
    std::vector<std::string> kinds;
    for (const auto& [kind, ns] : by_kind)
        if (static_cast<double>(ns) > least_overlap * static_cast<double>(taken_ns))
            kinds.push_back(kind);
    return kinds;
}

/// Claims keep findings apart within a process. One that compares processes, such as a slow rank's
/// delay, may still cover time in which that rank's own faults lie. Those then share what is left.
/// The general findings, whose times are estimates, come last.
void fit_into_run(std::vector<Finding>& compared, std::vector<Finding>& claimed,
                  std::vector<Finding>& general, uint64_t left_ns) {
    for (Finding& finding : compared)
        left_ns -= finding.time_ns = std::min(finding.time_ns, left_ns);
    for (std::vector<Finding>* group : {&claimed, &general}) {
        long double claimed_ns = 0;
        for (const Finding& finding : *group) claimed_ns += finding.time_ns;
        if (claimed_ns > left_ns)
            for (Finding& finding : *group)
                finding.time_ns = saturated(finding.time_ns / claimed_ns * left_ns);
        left_ns -= std::min(left_ns, saturated(claimed_ns));
    }
}

/// A finding that compares processes, such as a slow rank, may have named the cause's line. Its
/// time is one process's, and a general finding's is their average.
uint64_t time_already_named(const std::string& cause, const std::vector<Proposal>& proposals,
                            const CauseLines& lines, uint64_t concurrent_processes) {
    uint64_t most_ns = 0;
    for (const Proposal& other : proposals) {
        if (other.finding.time_ns == 0 || other.time_is_limit) continue;
        uint64_t ns = 0;
        for (auto entry = lines.lower_bound({cause, {}, {}, {}}); entry != lines.end(); ++entry) {
            const auto& [name, evidence, text, details] = entry->first;
            if (name != cause) break;
            if (other.finding.where.ends_with(" " + text)) ns += entry->second;
        }
        most_ns = std::max(most_ns, std::min(ns, other.finding.time_ns));
    }
    return most_ns / concurrent_processes;
}

std::string with_users_line(const Proposal& proposal, const CauseLines& lines) {
    const std::string& where = proposal.finding.where;
    if (proposal.line_intro == "") return where;
    const std::string line =
        describe_lines(lines, proposal.finding.cause, proposal.finding.cause_is_prefix);
    if (line.empty() || where.empty()) return line + where;
    return proposal.line_intro ? where + "; " + *proposal.line_intro + line : line + "; " + where;
}

}  // namespace

std::vector<Finding> choose_findings(std::vector<Proposal> proposals, const PartialReport& partial,
                                     const Report& report) {
    const auto is_worth_saying = [&](uint64_t ns, double least_share) {
        return ns >= least_ns &&
               static_cast<double>(ns) >= std::max(least_share_of_run, least_share) *
                                              static_cast<double>(report.recorded_ns);
    };
    std::ranges::stable_sort(proposals, std::greater(), [](const Proposal& proposal) {
        const bool is_last =
            is_general(proposal.finding.cause) && proposal.precedence < least_precedence_of_faults;
        return std::pair(!is_last, proposal.precedence);
    });
    Unclaimed unclaimed(partial.claimed);
    std::vector<Finding> findings;
    std::vector<Finding> compared;
    std::vector<Finding> general;
    for (const Proposal& proposal : proposals) {
        Finding finding = proposal.finding;
        if (finding.cause_is_prefix) unclaimed.join(finding.cause);
        const bool has_own_time = finding.time_ns != 0 || proposal.time_is_limit;
        const uint64_t free_ns = unclaimed.of(finding.cause);
        if (proposal.time_is_limit)
            finding.time_ns = std::min(finding.time_ns, free_ns / report.concurrent_processes);
        if (!has_own_time)
            finding.time_ns =
                free_ns / (is_general(finding.cause) ? report.concurrent_main_processes
                                                     : report.concurrent_processes);
        if (is_general(finding.cause) && is_worth_saying(finding.time_ns, 0))
            finding.time_ns -= std::min(finding.time_ns,
                                        time_already_named(finding.cause, proposals, partial.lines,
                                                           report.concurrent_main_processes));
        if (!is_worth_saying(finding.time_ns, proposal.least_share)) continue;
        const double fraction =
            !has_own_time || free_ns == 0
                ? 1
                : std::min(1.0, static_cast<double>(finding.time_ns) *
                                    static_cast<double>(report.concurrent_processes) /
                                    static_cast<double>(free_ns));
        auto overlaps = unclaimed.take(finding.cause, fraction);
        finding.also = other_kinds(finding, overlaps, proposals, overlaps[finding.cause],
                                   report.concurrent_processes);
        finding.where = with_users_line(proposal, partial.lines);
        (has_own_time && !proposal.time_is_limit ? compared
         : is_general(finding.cause)             ? general
                                                 : findings)
            .push_back(std::move(finding));
    }
    fit_into_run(compared, findings, general, report.recorded_ns);
    findings.insert(findings.end(), general.begin(), general.end());
    findings.insert(findings.begin(), compared.begin(), compared.end());
    std::erase_if(findings,
                  [&](const Finding& finding) { return !is_worth_saying(finding.time_ns, 0); });
    std::ranges::stable_sort(findings, std::greater(), &Finding::time_ns);
    return findings;
}

}  // namespace keel::analysis
