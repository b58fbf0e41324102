// Count, total and percentiles of many durations, in bounded memory.
#pragma once

#include <cstdint>
#include <vector>

namespace keel::analysis {

class Durations {
public:
    void add(uint64_t ns);

    [[nodiscard]] uint64_t count() const { return count_; }
    [[nodiscard]] uint64_t total() const { return total_; }
    [[nodiscard]] uint64_t min() const { return count_ != 0 ? min_ : 0; }
    [[nodiscard]] uint64_t max() const { return max_; }
    [[nodiscard]] uint64_t mean() const { return count_ != 0 ? total_ / count_ : 0; }
    /// The sample's standard deviation.
    [[nodiscard]] uint64_t deviation() const;
    /// Within 2% of the true value, for a `fraction` from 0 to 1.
    [[nodiscard]] uint64_t percentile(double fraction) const;

private:
    uint64_t count_ = 0;
    uint64_t total_ = 0;
    uint64_t min_ = UINT64_MAX;
    uint64_t max_ = 0;
    double squares_ = 0;
    uint32_t first_bucket_ = 0;
    std::vector<uint64_t> buckets_;  // from first_bucket_ on
};

}  // namespace keel::analysis
