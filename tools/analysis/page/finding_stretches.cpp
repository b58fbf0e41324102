#include "page/finding_stretches.hpp"

#include "code/general_claims.hpp"

namespace keel::analysis::page {
namespace {

/// Ranks that are serialised are a chain of late senders.
std::optional<WaitKind> rank_wait_of(const Finding& finding) {
    if (finding.kind == "late_sender" || finding.kind == "serialised_ranks")
        return WaitKind::late_sender;
    if (finding.kind == "late_receiver") return WaitKind::late_receiver;
    if (finding.kind == "collective_wait") return WaitKind::collective;
    return {};
}

}  // namespace

FindingStretches::FindingStretches(const Report& report, const std::vector<Process>& processes,
                                   Visitor visit)
    : report_(report),
      processes_(processes),
      visit_(std::move(visit)),
      growing_(processes.size() * report.findings.size()) {}

RankWaitVisitor FindingStretches::rank_wait_visitor() {
    std::vector<std::pair<size_t, WaitKind>> wanted;
    for (size_t finding = 0; finding < report_.findings.size(); ++finding)
        if (const std::optional<WaitKind> kind = rank_wait_of(report_.findings[finding]))
            wanted.emplace_back(finding, *kind);
    if (wanted.empty()) return {};
    std::unordered_map<std::string_view, const Process*> by_key;
    for (const Process& each : processes_)
        if (each.traced) by_key[each.view->key] = &each;
    return [this, wanted, by_key](WaitKind kind, const std::string& key, Stretch when) {
        for (const auto& [finding, wanted_kind] : wanted)
            if (const auto known = kind == wanted_kind ? by_key.find(key) : by_key.end();
                known != by_key.end())
                add(finding, *known->second, clock_of(report_)(when));
    };
}

void FindingStretches::finish() {
    const size_t count = report_.findings.size();
    for (size_t slot = 0; slot < growing_.size(); ++slot)
        if (const Stretch when = std::exchange(growing_[slot], {}); when.end_ns != 0)
            visit_(slot % count, processes_[slot / count], when);
}

void FindingStretches::on_claim(uint32_t cause, Stretch when) {
    while (by_cause_.size() <= cause)
        by_cause_.push_back(findings_of(model->claims.cause_names()[by_cause_.size()]));
    for (const size_t finding : by_cause_[cause]) add(finding, *process, process->clock(when));
}

void FindingStretches::on_samples(const trace::SampledProcess& /*sampled*/,
                                  const trace::Samples& /*samples*/,
                                  const std::vector<BlamedSample>& blamed_samples) {
    std::map<std::tuple<Culprit, uint8_t, uint8_t>, std::vector<size_t>> known;
    uint64_t last_ns = 0;
    for (const BlamedSample& blamed : blamed_samples) {
        const auto [entry, is_new] =
            known.try_emplace({blamed.culprit, blamed.activity, blamed.state});
        if (is_new) entry->second = findings_of(general_cause_name(blamed));
        const Stretch when = time_of_sample(blamed.time_ns, blamed.weight_ns, last_ns);
        last_ns = when.end_ns;
        for (const size_t finding : entry->second) add(finding, *process, process->clock(when));
    }
}

std::vector<size_t> FindingStretches::findings_of(const std::string& cause) const {
    std::vector<size_t> found;
    for (size_t number = 0; const Finding& finding : report_.findings) {
        if (!rank_wait_of(finding) &&
            (finding.cause_is_prefix ? cause.starts_with(finding.cause) : cause == finding.cause))
            found.push_back(number);
        ++number;
    }
    return found;
}

void FindingStretches::add(size_t finding, const Process& where, Stretch when) {
    const auto index = static_cast<size_t>(&where - processes_.data());
    Stretch& growing = growing_[index * report_.findings.size() + finding];
    if (when.begin_ns == when.end_ns) return;
    if (growing.end_ns != 0 && when.begin_ns <= growing.end_ns) {
        growing.end_ns = std::max(growing.end_ns, when.end_ns);
        return;
    }
    if (growing.end_ns != 0) visit_(finding, where, growing);
    growing = when;
}

}  // namespace keel::analysis::page
