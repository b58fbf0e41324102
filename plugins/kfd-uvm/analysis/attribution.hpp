// Ties paging to allocations and kernels, and finds the ranges that thrash. It takes one process's
// events in the order in which they began.
#pragma once

#include <vector>

#include "ranges.hpp"

namespace keel::paging {

/// Going to each GPU and back once is how a program is meant to work.
inline constexpr uint64_t thrashing_round_trips = 2;

/// What paging cost in one allocation, during one kernel.
struct Cost {
    uint64_t faults = 0;
    uint64_t fault_ns = 0;
    uint64_t migrations = 0;
    uint64_t to_gpu_bytes = 0;
    uint64_t to_host_bytes = 0;
    uint64_t migration_ns = 0;
    uint64_t unmaps = 0;
    uint64_t evictions = 0;
    uint64_t eviction_ns = 0;
};

struct Thrashing {
    Range range;
    Allocation allocation;
    std::string_view kernel;
    uint64_t round_trips = 0;  ///< of the pages that made the most
    uint64_t moved_bytes = 0;
    double ns = 0;
};

/// Where and when an event was.
struct Occasion {
    uint64_t agent = 0;
    uint64_t begin_ns = 0;
    uint64_t ns = 0;
    Range range;
};

/// The texts that it is given must outlive it.
class Attribution {
public:
    using Costs = std::map<std::pair<Allocation, std::string_view>, Cost>;

    /// `end_ns` is absent for a kernel that never ended.
    void kernel(uint64_t agent, uint64_t begin_ns, std::optional<uint64_t> end_ns,
                std::string_view name) {
        Gpu& gpu = gpus_[agent];
        std::erase_if(gpu.running, [&](const Running& other) { return other.end_ns < begin_ns; });
        if (end_ns)
            gpu.running.push_back({*end_ns, name});
        else if (gpu.stuck.empty())
            gpu.stuck = name;  // the later ones only waited behind it
    }

    void allocate(const Allocation& allocation) {
        retire(allocation.range);
        allocations_.add(allocation);
    }
    /// Managed memory is only seen as advice to the driver, which may also be about a part of it.
    void advise(const Allocation& allocation) {
        const Range& range = allocation.range;
        if (allocations_.find(range).range.overlap(range) < range.bytes())
            allocations_.add(allocation);
    }
    void free(const Range& range) {
        retire(range);
        allocations_.free(range);
    }

    void fault(const Occasion& at) {
        Cost& cost = costs_[{allocations_.find(at.range), kernel_at(at)}];
        ++cost.faults;
        cost.fault_ns += at.ns;
    }
    void migration(const Occasion& at, bool to_host, bool moved) {
        const Move move{at.range,     at.agent, to_host, at.ns, allocations_.find(at.range),
                        kernel_at(at)};
        Cost& cost = costs_[{move.allocation, move.kernel}];
        ++cost.migrations;
        cost.migration_ns += at.ns;
        if (!moved) return;
        (to_host ? cost.to_host_bytes : cost.to_gpu_bytes) += at.range.bytes();
        histories_.add(move);
    }
    void unmap(const Occasion& at, bool freed) {
        ++costs_[{allocations_.find(at.range, freed), kernel_at(at)}].unmaps;
        if (freed) free(at.range);
    }
    void eviction(const Occasion& at) {
        Cost& cost = costs_[{Allocation{}, kernel_at(at)}];
        ++cost.evictions;
        cost.eviction_ns += at.ns;
    }

    [[nodiscard]] const Costs& costs() const { return costs_; }

    /// Call last. Neighbouring pages of one allocation are one range.
    std::vector<Thrashing> thrashing() {
        retire({0, UINT64_MAX});
        std::vector<Thrashing> joined;
        for (const auto& [key, part] : thrashing_) {
            if (joined.empty() || joined.back().allocation != part.allocation ||
                joined.back().range.end < part.range.begin) {
                joined.push_back(part);
                continue;
            }
            Thrashing& whole = joined.back();
            whole.range.end = std::max(whole.range.end, part.range.end);
            whole.round_trips = std::max(whole.round_trips, part.round_trips);
            whole.moved_bytes += part.moved_bytes;
            whole.ns += part.ns;
            if (whole.kernel.empty()) whole.kernel = part.kernel;
        }
        return joined;
    }

private:
    struct Running {
        uint64_t end_ns;
        std::string_view name;
    };
    struct Gpu {
        std::vector<Running> running;
        std::string_view stuck;
    };

    /// Of several on that GPU, the one that began last.
    std::string_view kernel_at(const Occasion& at) {
        Gpu& gpu = gpus_[at.agent];
        while (!gpu.running.empty() && gpu.running.back().end_ns < at.begin_ns)
            gpu.running.pop_back();
        return gpu.running.empty() ? gpu.stuck : gpu.running.back().name;
    }

    // Memory that is allocated anew at the same address starts with no history.
    void retire(const Range& freed) {
        histories_.retire(freed, [this](const Range& range, const History& history) {
            if (!history.came_back || history.crossings / 2 < thrashing_round_trips) return;
            Thrashing& part = thrashing_[{history.allocation, range}];
            part = {range,
                    history.allocation,
                    history.kernel,
                    part.round_trips + history.crossings / 2,
                    part.moved_bytes + history.moves * range.bytes(),
                    part.ns + history.ns_per_byte * static_cast<double>(range.bytes())};
        });
    }

    std::map<uint64_t, Gpu> gpus_;
    Allocations allocations_;
    Histories histories_;
    Costs costs_;
    std::map<std::pair<Allocation, Range>, Thrashing> thrashing_;
};

}  // namespace keel::paging
