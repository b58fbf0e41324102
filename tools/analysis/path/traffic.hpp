// Bytes and time between each two ranks.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "code/profile.hpp"

namespace keel::analysis {

class Traffic {
public:
    struct Totals {
        uint64_t messages = 0;
        uint64_t bytes = 0;
        uint64_t transfer_ns = 0;
        uint64_t wait_ns = 0;
        uint64_t unmatched = 0;
    };

    /// Past a limit, all further pairs are one.
    Totals& between(int64_t from_rank, int64_t to_rank) {
        constexpr size_t most_pairs = 100'000;
        const uint64_t key =
            static_cast<uint64_t>(from_rank) << 32 | static_cast<uint32_t>(to_rank);
        return pairs_[pairs_.size() < most_pairs || pairs_.contains(key) ? key : others];
    }

    void add_rows(const PartTables& rows) const {
        for (const auto& [key, totals] : std::map(pairs_.begin(), pairs_.end()))
            if (totals.messages != 0 || totals.transfer_ns != 0 || totals.wait_ns != 0)
                rows.add("traffic", {key != others ? keel::Cell(key >> 32) : keel::Cell(),
                                     key != others ? keel::Cell(key & UINT32_MAX) : keel::Cell(),
                                     totals.messages, totals.bytes, totals.transfer_ns,
                                     totals.wait_ns, totals.unmatched});
    }

private:
    static constexpr uint64_t others = UINT64_MAX;

    boost::unordered_flat_map<uint64_t, Totals> pairs_;
};

}  // namespace keel::analysis
