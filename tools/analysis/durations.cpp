#include <algorithm>
#include <analysis/durations.hpp>
#include <analysis/table.hpp>
#include <bit>
#include <cmath>

namespace keel::analysis {
namespace {

// Each doubling is split into 32 buckets, so the middle of one is within 1.6% of all that it holds.
constexpr uint32_t fine_bits = 5;

uint32_t bucket_of(uint64_t ns) {
    const auto width = static_cast<uint32_t>(std::bit_width(ns));
    const uint32_t shift = std::max(width, fine_bits + 1) - fine_bits - 1;
    return (shift << fine_bits) + static_cast<uint32_t>(ns >> shift);
}

uint64_t middle_of(uint32_t bucket) {
    const uint32_t shift = std::max(bucket >> fine_bits, 1U) - 1;
    return (uint64_t{bucket - (shift << fine_bits)} << shift) + (uint64_t{1} << shift) / 2;
}

}  // namespace

void Durations::add(uint64_t ns) {
    const uint32_t bucket = bucket_of(ns);
    if (bucket - first_bucket_ >= buckets_.size()) [[unlikely]] {
        if (buckets_.empty()) first_bucket_ = bucket;
        if (bucket < first_bucket_) buckets_.insert(buckets_.begin(), first_bucket_ - bucket, 0);
        first_bucket_ = std::min(first_bucket_, bucket);
        buckets_.resize(std::max<size_t>(buckets_.size(), bucket - first_bucket_ + 1));
    }
    ++buckets_[bucket - first_bucket_];
    ++count_;
    total_ += ns;
    squares_ += static_cast<double>(ns) * static_cast<double>(ns);
    min_ = std::min(min_, ns);
    max_ = std::max(max_, ns);
}

uint64_t Durations::deviation() const {
    if (count_ < 2) return 0;
    const auto total = static_cast<double>(total_);
    const auto count = static_cast<double>(count_);
    return saturated(std::sqrt(std::max(squares_ - total * total / count, 0.0) / (count - 1)));
}

uint64_t Durations::percentile(double fraction) const {
    const auto rank = std::max<uint64_t>(
        1, static_cast<uint64_t>(std::ceil(fraction * static_cast<double>(count_))));
    uint64_t seen = 0;
    for (uint32_t i = 0; i < buckets_.size(); ++i)
        if ((seen += buckets_[i]) >= rank)
            return std::clamp(middle_of(first_bucket_ + i), min_, max_);
    return max_;
}

}  // namespace keel::analysis
