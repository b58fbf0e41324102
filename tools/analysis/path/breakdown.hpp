// The critical path's time, by state and by line.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "code/profile.hpp"
#include "path/sampled_time.hpp"

namespace keel::analysis {

class Breakdown {
public:
    void add(const Where& where, uint64_t ns) { exact_[where] += ns; }
    /// For a thread's own code. `unsampled` is all that its events say of it, and `next_line` that
    /// of the call which follows.
    SampledTime& own_code(const Where& unsampled, uint32_t next_line) {
        const Key key{unsampled, next_line};
        if (last_.second == nullptr || last_.first != key) last_ = {key, &sampled_[key]};
        return *last_.second;
    }

    void add_rows(const RunTrails& run, const PartTables& rows) const;

private:
    using Key = std::pair<Where, uint32_t>;

    boost::unordered_flat_map<Where, uint64_t> exact_;
    boost::unordered_flat_map<Key, SampledTime> sampled_;
    std::pair<Key, SampledTime*> last_{};
};

}  // namespace keel::analysis
