// Each message between two hosts says how far the sender's clock can be ahead of the receiver's.
// Together these are a system of differences, which Bellman and Ford's method solves.
#include <analysis/links.hpp>

#include "path/matching.hpp"

namespace keel::analysis {
namespace {

/// By two hosts: how much the first's offset may exceed the second's.
using Bounds = std::map<std::pair<uint32_t, uint32_t>, int64_t>;
using Offsets = std::vector<int64_t>;

class BoundFinder : public MatchVisitor {
public:
    explicit BoundFinder(std::vector<uint32_t> hosts) : hosts_(std::move(hosts)) {}

    void on_message(const Side& send, const Side& receive) override { add(send, receive); }

    /// Of all pairs of members, only those with the last to arrive or the first to leave are taken.
    /// Which those are depends on the clocks, so corrected ones call for another pass.
    void on_collective(std::span<const Side> members) override {
        if (members[0].kind != KEEL_EXCHANGE_ALL) return;
        const Side& last = *std::ranges::max_element(members, {}, &Side::begin_ns);
        const Side& first = *std::ranges::min_element(members, {}, &Side::wait_end_ns);
        has_partial_bounds |= members.size() > 2;
        for (const Side& member : members) {
            add(last, member);
            add(member, first);
        }
    }

    Bounds bounds;
    bool has_partial_bounds = false;

private:
    void add(const Side& from, const Side& to) {
        if (hosts_[from.process] == hosts_[to.process] || from.follows_hole || to.follows_hole ||
            to.wait_end_ns == to.begin_ns)
            return;
        const auto ns = static_cast<int64_t>(to.wait_end_ns - from.begin_ns);
        int64_t& bound =
            bounds.try_emplace({hosts_[from.process], hosts_[to.process]}, ns).first->second;
        bound = std::min(bound, ns);
    }

    std::vector<uint32_t> hosts_;  // by process
};

/// None if the bounds contradict each other, even with each of them wider by `excess_ns`.
std::optional<Offsets> solve(const Bounds& bounds, size_t hosts, int64_t excess_ns) {
    constexpr size_t most_rounds = 100;
    Offsets offsets(hosts);
    bool has_changed = false;
    const auto obey = [&](const Bounds::value_type& bound) {
        const int64_t most_ns = offsets[bound.first.second] + bound.second + excess_ns;
        has_changed |= offsets[bound.first.first] > most_ns;
        offsets[bound.first.first] = std::min(offsets[bound.first.first], most_ns);
    };
    for (size_t round = 0; round <= std::min(hosts, most_rounds); ++round) {
        std::for_each(bounds.begin(), bounds.end(), obey);
        std::for_each(bounds.rbegin(), bounds.rend(), obey);
        if (!std::exchange(has_changed, false)) return offsets;
    }
    return {};
}

}  // namespace

ClockCorrection correct_clocks(PartialReport& partial) {
    constexpr int most_passes = 4;
    constexpr int64_t longest_ns = int64_t{1} << 46;  // a damaged trace's times must not overflow
    std::map<std::string, uint32_t> numbers;
    std::vector<uint32_t> hosts;
    for (const auto& trail : partial.trails)
        hosts.push_back(trail->exchanges.is_empty()
                            ? 0
                            : numbers.try_emplace(trail->host, numbers.size()).first->second);
    ClockCorrection correction;
    BoundFinder finder(std::move(hosts));
    for (int pass = 0; pass < most_passes && numbers.size() > 1; ++pass) {
        match(RunTrails(partial), finder, false);
        for (auto& [pair, ns] : finder.bounds) ns = std::clamp(ns, -longest_ns, longest_ns);
        std::optional<Offsets> offsets;
        int64_t excess_ns = 0;
        while (!(offsets = solve(finder.bounds, numbers.size(), excess_ns)))
            excess_ns += excess_ns / 4 + 100;
        correction.excess_ns = static_cast<uint64_t>(excess_ns);
        if (std::ranges::count(*offsets, 0) == std::ssize(*offsets)) break;
        for (const auto& [host, number] : numbers) {
            const int64_t ns = (*offsets)[number] - (*offsets)[0];
            correction.offsets_ns[host] += ns;
            partial.shift(&host, static_cast<uint64_t>(ns));
        }
        for (auto& [pair, ns] : finder.bounds)
            ns += (*offsets)[pair.second] - (*offsets)[pair.first];
        if (!finder.has_partial_bounds) break;
    }
    if (correction.offsets_ns.empty()) return correction;
    partial.begin_ns = UINT64_MAX;
    for (const ProcessFacts& process : partial.processes)
        partial.begin_ns = std::min(partial.begin_ns, process.life.begin_ns);
    for (const MainProcess& main_process : partial.main_processes)
        partial.begin_ns = std::min(partial.begin_ns, main_process.life.begin_ns);
    return correction;
}

}  // namespace keel::analysis
