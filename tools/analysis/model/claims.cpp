#include "model/claims.hpp"

namespace keel::analysis {
namespace {

using Claim = Claims::Claim;

/// Takes claims in the order in which they begin. Its times are added up over the GPUs.
class Overlaps {
public:
    Overlaps(size_t causes, const Unrecorded& unrecorded, const std::vector<uint32_t>& gpus)
        : alone_ns(causes), unrecorded_(unrecorded), gpus_(gpus) {}

    void add(const Claim& claim) {
        advance(claim.begin_ns);
        for (Claim& other : active_) {
            if (other.cause != claim.cause || other.gpu != claim.gpu) continue;
            other.end_ns = std::max(other.end_ns, claim.end_ns);
            return;
        }
        active_.push_back(claim);
    }

    void advance(uint64_t ns) {
        while (!active_.empty() && now_ns_ < ns) {
            const uint64_t until_ns =
                std::min(ns, std::ranges::min(active_, {}, &Claim::end_ns).end_ns);
            credit(unrecorded_.recorded_ns(now_ns_, until_ns));
            now_ns_ = until_ns;
            std::erase_if(active_, [&](const Claim& claim) { return claim.end_ns <= until_ns; });
        }
        now_ns_ = ns;
    }

    std::vector<uint64_t> alone_ns;  ///< by cause
    std::map<std::vector<uint32_t>, uint64_t> together_ns;

private:
    void credit(uint64_t ns) {
        if (active_.size() == 1) {
            alone_ns[active_[0].cause] +=
                active_[0].gpu == Claims::whole_process ? ns * gpus_.size() : ns;
            return;
        }
        for (const uint32_t gpu : gpus_) {
            causes_.clear();
            for (const Claim& claim : active_)
                if (claim.gpu == gpu || claim.gpu == Claims::whole_process)
                    causes_.push_back(claim.cause);
            std::ranges::sort(causes_);
            causes_.erase(std::unique(causes_.begin(), causes_.end()), causes_.end());
            if (!causes_.empty())
                (causes_.size() == 1 ? alone_ns[causes_[0]] : together_ns[causes_]) += ns;
        }
    }

    const Unrecorded& unrecorded_;
    const std::vector<uint32_t>& gpus_;
    uint64_t now_ns_ = 0;
    std::vector<Claim> active_;
    std::vector<uint32_t> causes_;
};

}  // namespace

uint32_t Claims::cause(const std::string& name) {
    const auto [entry, is_new] = numbers_.try_emplace(name, names_.size());
    if (is_new) names_.push_back(name);
    return entry->second;
}

void Claims::add_lines_to(CauseLines& lines) const {
    for (const auto& [stack, causes] : blamed_)
        for (const auto& [key, ns] : causes)
            add_line(lines, names_[key.first], key.second, {stack}, ns);
}

ClaimedTime Claims::settle(Stretch life, const Unrecorded& unrecorded,
                           const std::vector<uint32_t>& gpus,
                           std::span<BlamedSample> blamed_samples, const Listener& listener) {
    const std::vector<uint32_t> sharers = gpus.empty() ? std::vector{whole_process} : gpus;
    Overlaps overlaps(names_.size(), unrecorded, sharers);
    log_.drain([&](Claim claim) {
        claim.begin_ns = std::max(claim.begin_ns, life.begin_ns);
        claim.end_ns = std::min(claim.end_ns, life.end_ns);
        if (std::ranges::find(sharers, claim.gpu) == sharers.end()) claim.gpu = whole_process;
        if (claim.begin_ns < claim.end_ns) overlaps.add(claim);
        if (listener)
            unrecorded.split(claim.begin_ns, claim.end_ns,
                             [&](uint64_t from_ns, uint64_t to_ns, bool is_recorded) {
                                 if (is_recorded) listener(claim.cause, {from_ns, to_ns});
                             });
        while (!blamed_samples.empty() && blamed_samples[0].time_ns < claim.begin_ns)
            blamed_samples = blamed_samples.subspan(1);
        for (size_t i = 0; i < blamed_samples.size() && blamed_samples[i].time_ns < claim.end_ns;
             ++i)
            if (std::ranges::count(blamed_samples[i].causes, claim.cause) == 0)
                blamed_samples[i].causes.push_back(claim.cause);
    });
    overlaps.advance(life.end_ns);

    ClaimedTime claimed;
    const auto add = [&](const std::vector<uint32_t>& causes, uint64_t ns) {
        std::set<std::string> names;
        for (const uint32_t cause : causes) names.insert(names_[cause]);
        if (ns >= sharers.size()) claimed[names] = ns / sharers.size();
    };
    for (uint32_t cause = 0; cause < names_.size(); ++cause) add({cause}, overlaps.alone_ns[cause]);
    for (const auto& [causes, ns] : overlaps.together_ns) add(causes, ns);
    return claimed;
}

}  // namespace keel::analysis
