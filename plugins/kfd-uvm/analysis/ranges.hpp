// A process's address space at one moment of a walk through time: what is allocated where, and how
// often each range has moved.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

namespace keel::paging {

struct Range {
    uint64_t begin = 0;
    uint64_t end = 0;

    [[nodiscard]] uint64_t bytes() const { return end - begin; }
    [[nodiscard]] uint64_t overlap(const Range& other) const {
        const uint64_t first = std::max(begin, other.begin);
        return std::max(first, std::min(end, other.end)) - first;
    }
    auto operator<=>(const Range&) const = default;
};

/// Empty for "no known allocation".
struct Allocation {
    Range range;
    std::string_view kind;

    auto operator<=>(const Allocation&) const = default;
};

class Allocations {
public:
    /// Replaces whatever it overlaps.
    void add(const Allocation& allocation) {
        auto entry = by_end_.upper_bound(allocation.range.begin);
        while (entry != by_end_.end() &&
               entry->second.allocation.range.begin < allocation.range.end)
            entry = by_end_.erase(entry);
        by_end_[allocation.range.end] = {allocation};
    }

    /// It stays known, since the driver reports the unmap afterwards.
    void free(const Range& range) {
        for (auto entry = by_end_.upper_bound(range.begin);
             entry != by_end_.end() && entry->second.allocation.range.begin < range.end; ++entry)
            if (entry->second.allocation.range.begin >= range.begin) entry->second.live = false;
    }

    /// The one that holds most of `range`. The driver works in pages, and allocators do not.
    [[nodiscard]] Allocation find(const Range& range, bool even_if_freed = false) const {
        Allocation best;
        for (auto entry = by_end_.upper_bound(range.begin);
             entry != by_end_.end() && entry->second.allocation.range.begin < range.end; ++entry) {
            const auto& [allocation, live] = entry->second;
            if ((live || even_if_freed) &&
                allocation.range.overlap(range) > best.range.overlap(range))
                best = allocation;
        }
        return best;
    }

private:
    struct Entry {
        Allocation allocation;
        bool live = true;
    };
    std::map<uint64_t, Entry> by_end_;
};

struct Move {
    Range range;
    uint64_t agent = 0;
    bool to_host = false;
    uint64_t ns = 0;
    Allocation allocation;
    std::string_view kernel;
};

/// What has happened to pages that have always moved together.
struct History {
    uint64_t end = 0;
    std::optional<bool> on_host = {};
    uint64_t crossings = 0;  ///< a request to move pages to where they are is none
    uint64_t moves = 0;
    uint64_t visited_gpus = 0;  ///< a bit for each agent, modulo 64
    bool came_back = false;     ///< to a GPU that it had left
    double ns_per_byte = 0;
    Allocation allocation = {};
    std::string_view kernel = {};  ///< the last that ran during a move to a GPU
};

class Histories {
public:
    void add(const Move& move) {
        split_at(move.range.begin);
        split_at(move.range.end);
        for (uint64_t at = move.range.begin; at < move.range.end;) {
            auto next = by_begin_.lower_bound(at);
            if (next == by_begin_.end() || next->first != at) {
                const uint64_t gap_end = next == by_begin_.end() ? UINT64_MAX : next->first;
                next = by_begin_.insert(next, {at, {.end = std::min(gap_end, move.range.end)}});
            }
            History& history = next->second;
            const uint64_t gpu_bit = uint64_t{1} << move.agent % 64;
            const bool crosses = history.on_host != move.to_host;
            history.came_back |= crosses && !move.to_host && (history.visited_gpus & gpu_bit) != 0;
            history.visited_gpus |= gpu_bit;
            history.crossings += crosses;
            history.on_host = move.to_host;
            ++history.moves;
            history.ns_per_byte +=
                static_cast<double>(move.ns) / static_cast<double>(move.range.bytes());
            history.allocation = move.allocation;
            if (!move.to_host && !move.kernel.empty()) history.kernel = move.kernel;
            at = history.end;
        }
    }

    /// Forgets `range`, as when it is freed, after calling `visit(Range, History)` for its parts.
    template <class Visit>
    void retire(const Range& range, Visit&& visit) {
        split_at(range.begin);
        split_at(range.end);
        for (auto entry = by_begin_.lower_bound(range.begin);
             entry != by_begin_.end() && entry->first < range.end; entry = by_begin_.erase(entry))
            visit(Range{entry->first, entry->second.end}, entry->second);
    }

private:
    void split_at(uint64_t address) {
        const auto next = by_begin_.lower_bound(address);
        if (next == by_begin_.begin()) return;
        History& before = std::prev(next)->second;
        if (before.end <= address) return;
        by_begin_.insert(next, {address, before});
        before.end = address;
    }

    std::map<uint64_t, History> by_begin_;
};

}  // namespace keel::paging
