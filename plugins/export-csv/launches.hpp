// Joining a kernel's counters with its launch.
#pragma once

#include <keel/event.h>

#include <array>
#include <deque>
#include <string>
#include <unordered_map>

namespace keel::csv {

/// LDS, scratch, and the three counts of registers.
using KernelResources = std::array<uint64_t, 5>;

/// What the rows of a kernel's counters repeat of its launch.
struct Launch {
    keel_id correlation = 0;
    uint32_t tid = 0;
    uint64_t begin_ns = 0, end_ns = 0;  ///< the end is KEEL_NONE if it is not known
    uint64_t dispatch_id = 0, queue = 0, grid = 0, kernel_id = 0, workgroup = 0;
    KernelResources resources{};
    std::string kernel;
};

/// The latest launches of all processes, by process and ID. Counters follow theirs closely.
class RecentLaunches {
public:
    void add(const keel_event& event, Launch launch) {
        const Key key{event.process, event.id};
        const auto [entry, added] = launches_.emplace(key, std::move(launch));
        if (!added) return;
        held_bytes_ += bytes_of(entry->second);
        order_.push_back(key);
        for (; held_bytes_ > max_held_bytes; order_.pop_front())
            held_bytes_ -= bytes_of(launches_.extract(order_.front()).mapped());
    }
    [[nodiscard]] const Launch* parent_of(const keel_event& event) const {
        const auto found = launches_.find({event.process, event.parent});
        return found != launches_.end() ? &found->second : nullptr;
    }

private:
    static constexpr size_t max_held_bytes = 32 << 20;

    using Key = std::pair<uint32_t, keel_id>;
    struct Hash {
        size_t operator()(const Key& key) const noexcept {
            constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
            return key.first * golden_ratio + key.second;
        }
    };

    static size_t bytes_of(const Launch& launch) {
        return 2 * sizeof launch + launch.kernel.size();
    }

    std::unordered_map<Key, Launch, Hash> launches_;
    std::deque<Key> order_;
    size_t held_bytes_ = 0;
};

}  // namespace keel::csv
