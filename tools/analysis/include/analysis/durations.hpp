// Count, total and percentiles of many durations, in bounded memory.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace keel::analysis {

class Durations {
public:
    void add(uint64_t ns) {
        const uint32_t bucket = bucket_of(ns);
        if (bucket - first_bucket_ >= buckets_.size()) [[unlikely]]
            make_room_for(bucket);
        ++buckets_[bucket - first_bucket_];
        ++count_;
        total_ += ns;
        squares_ += static_cast<double>(ns) * static_cast<double>(ns);
        min_ = std::min(min_, ns);
        max_ = std::max(max_, ns);
    }
    void merge(const Durations& other);

    /// All that it holds, to be stored. `from_words` throws if they are not such a list.
    [[nodiscard]] std::vector<uint64_t> to_words() const;
    static Durations from_words(const std::vector<uint64_t>& words);

    [[nodiscard]] uint64_t count() const { return count_; }
    [[nodiscard]] uint64_t total() const { return total_; }
    [[nodiscard]] uint64_t min() const { return count_ != 0 ? min_ : 0; }
    [[nodiscard]] uint64_t max() const { return max_; }
    [[nodiscard]] uint64_t mean() const { return count_ != 0 ? total_ / count_ : 0; }
    /// The sample's standard deviation.
    [[nodiscard]] uint64_t deviation() const;
    /// Within 2% of the true value, for a `fraction` from 0 to 1. Those two are exact.
    [[nodiscard]] uint64_t percentile(double fraction) const;

private:
    // Each doubling is split into 32 buckets, so the middle of one is within 1.6% of all that it
    // holds.
    static constexpr uint32_t fine_bits = 5;

    static uint32_t bucket_of(uint64_t ns) {
        const auto width = static_cast<uint32_t>(std::bit_width(ns));
        const uint32_t shift = std::max(width, fine_bits + 1) - fine_bits - 1;
        return (shift << fine_bits) + static_cast<uint32_t>(ns >> shift);
    }
    static uint64_t middle_of(uint32_t bucket);
    void make_room_for(uint32_t bucket);

    uint64_t count_ = 0;
    uint64_t total_ = 0;
    uint64_t min_ = UINT64_MAX;
    uint64_t max_ = 0;
    double squares_ = 0;
    uint32_t first_bucket_ = 0;
    std::vector<uint64_t> buckets_;  // from first_bucket_ on
};

}  // namespace keel::analysis
