#include "planner.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <stdexcept>

namespace keel::pal {
namespace {

constexpr size_t steps_per_attempt = 50'000;
constexpr size_t max_measurements = 1024;

/// The registers of one block instance.
struct Bank {
    size_t registers = 0;
    size_t events = 0;  ///< distinct ones that are asked of it
};

/// Bin packing in which items may overlap, by backtracking. A "need" is one event in one bank.
class Packer {
public:
    Packer(const std::vector<Measurement>& measurements, const Chip& chip)
        : needs_of_(measurements.size()), order_(measurements.size()), pass_of_(order_.size()) {
        using Demand = std::set<std::pair<size_t, uint32_t>>;  // measurement and event
        std::map<std::pair<std::string, uint32_t>, Demand> demands;
        for (size_t m = 0; m < measurements.size(); ++m)
            for (const Selection& input : measurements[m].inputs)
                for (const uint32_t instance : input.instances)
                    demands[{input.block, instance}].insert({m, input.event});

        // Instances with the same demand fill alike, so one stands for them all.
        std::set<std::pair<std::string, Demand>> distinct;
        for (const auto& [place, demand] : demands) distinct.insert({place.first, demand});
        for (const auto& [block, demand] : distinct) {
            std::map<uint32_t, size_t> need_of_event;
            for (const auto& [m, event] : demand) {
                const auto [need, added] = need_of_event.try_emplace(event, bank_of_.size());
                if (added) bank_of_.push_back(banks_.size());
                needs_of_[m].push_back(need->second);
            }
            banks_.push_back({chip.blocks.at(block).registers, need_of_event.size()});
        }

        std::iota(order_.begin(), order_.end(), 0);
        std::stable_sort(order_.begin(), order_.end(), [this](size_t a, size_t b) {
            return needs_of_[a].size() > needs_of_[b].size();
        });
    }

    /// The pass of each measurement.
    std::vector<size_t> solve() {
        size_t passes = 1;
        for (const Bank& bank : banks_)
            passes = std::max(passes, (bank.events + bank.registers - 1) / bank.registers);
        while (!attempt(passes)) ++passes;
        return pass_of_;
    }

private:
    struct Load {
        std::vector<size_t> users;  ///< by need
        std::vector<size_t> taken;  ///< registers, by bank
    };

    bool attempt(size_t passes) {
        loads_.assign(passes,
                      {std::vector<size_t>(bank_of_.size()), std::vector<size_t>(banks_.size())});
        copies_.assign(bank_of_.size(), 0);
        spare_.clear();
        for (const Bank& bank : banks_)
            spare_.push_back(static_cast<ptrdiff_t>(passes * bank.registers - bank.events));
        steps_left_ = steps_per_attempt;
        return place(0, 0);
    }

    /// Whether the pass still fits, and enough registers are left for the events that are to come.
    bool add(size_t m, Load& load) {
        bool fits = true;
        for (const size_t need : needs_of_[m]) {
            if (load.users[need]++ != 0) continue;
            const size_t bank = bank_of_[need];
            if (++load.taken[bank] > banks_[bank].registers) fits = false;
            if (copies_[need]++ != 0 && --spare_[bank] < 0) fits = false;
        }
        return fits;
    }

    void remove(size_t m, Load& load) {
        for (const size_t need : needs_of_[m]) {
            if (--load.users[need] != 0) continue;
            --load.taken[bank_of_[need]];
            if (--copies_[need] != 0) ++spare_[bank_of_[need]];
        }
    }

    bool place(size_t position, size_t passes_used) {
        if (position == order_.size()) return true;
        if (steps_left_ == 0) return false;
        --steps_left_;
        const size_t m = order_[position];
        // Empty passes are all alike, so only the first is tried.
        std::vector<std::pair<ptrdiff_t, size_t>> choices;  // new registers, pass
        for (size_t pass = 0; pass < std::min(passes_used + 1, loads_.size()); ++pass)
            choices.emplace_back(
                std::count_if(needs_of_[m].begin(), needs_of_[m].end(),
                              [&](size_t need) { return loads_[pass].users[need] == 0; }),
                pass);
        std::sort(choices.begin(), choices.end());
        for (const auto& [cost, pass] : choices) {
            pass_of_[m] = pass;
            if (add(m, loads_[pass]) && place(position + 1, std::max(passes_used, pass + 1)))
                return true;
            remove(m, loads_[pass]);
            if (cost == 0) break;  // no other choice can do better than a free one
        }
        return false;
    }

    std::vector<Bank> banks_;
    std::vector<size_t> bank_of_;  // by need
    std::vector<std::vector<size_t>> needs_of_;
    std::vector<size_t> order_;  // the measurements that are hardest to place come first
    std::vector<size_t> pass_of_;

    std::vector<Load> loads_;
    std::vector<size_t> copies_;    // by need: the passes that hold it
    std::vector<ptrdiff_t> spare_;  // by bank: registers left for holding an event twice
    size_t steps_left_ = 0;
};

std::vector<std::string> expand(const std::string& request, const Chip& chip) {
    if (request.find('*') == std::string::npos) return {request};
    std::vector<std::string> names;
    for (const auto& [name, definition] : chip.counters)
        if (fnmatch(request.c_str(), name.c_str(), 0) == 0) names.push_back(name);
    if (names.empty()) throw std::runtime_error("no counter of " + chip.name + " matches");
    return names;
}

}  // namespace

std::vector<Pass> pack(const std::vector<Measurement>& measurements, const Chip& chip) {
    const std::vector<size_t> pass_of = Packer(measurements, chip).solve();
    std::vector<Pass> passes;
    for (size_t m = 0; m < measurements.size(); ++m) {
        passes.resize(std::max(passes.size(), pass_of[m] + 1));
        passes[pass_of[m]].push_back(measurements[m]);
    }
    return passes;
}

Plan make_plan(const std::vector<std::string>& requests, const Target& target) {
    Plan plan;
    std::vector<Measurement> measurements;
    std::set<std::string> seen;
    std::set<std::string> asked;
    for (const std::string& request : requests) {
        if (!asked.insert(request).second) continue;
        try {
            for (const std::string& name : expand(request, *target.chip)) {
                if (seen.contains(name)) continue;
                measurements.push_back(resolve(name, target));
                seen.insert(name);
            }
        } catch (const std::runtime_error& error) {
            plan.refusals.push_back({request, error.what()});
        }
        if (measurements.size() > max_measurements)
            throw std::runtime_error("at most " + std::to_string(max_measurements) +
                                     " counters can be asked for");
    }
    plan.passes = pack(measurements, *target.chip);
    return plan;
}

}  // namespace keel::pal
