#include <algorithm>
#include <analysis/durations.hpp>
#include <analysis/table.hpp>
#include <cmath>
#include <stdexcept>

namespace keel::analysis {

uint64_t Durations::middle_of(uint32_t bucket) {
    const uint32_t shift = std::max(bucket >> fine_bits, 1U) - 1;
    return (uint64_t{bucket - (shift << fine_bits)} << shift) + (uint64_t{1} << shift) / 2;
}

void Durations::make_room_for(uint32_t bucket) {
    if (buckets_.empty()) first_bucket_ = bucket;
    if (bucket < first_bucket_) buckets_.insert(buckets_.begin(), first_bucket_ - bucket, 0);
    first_bucket_ = std::min(first_bucket_, bucket);
    buckets_.resize(std::max<size_t>(buckets_.size(), bucket - first_bucket_ + 1));
}

void Durations::merge(const Durations& other) {
    if (other.count_ == 0) return;
    make_room_for(bucket_of(other.min_));
    make_room_for(bucket_of(other.max_));
    for (size_t i = 0; i < other.buckets_.size(); ++i)
        buckets_[other.first_bucket_ + i - first_bucket_] += other.buckets_[i];
    count_ += other.count_;
    total_ += other.total_;
    squares_ += other.squares_;
    min_ = std::min(min_, other.min_);
    max_ = std::max(max_, other.max_);
}

std::vector<uint64_t> Durations::to_words() const {
    if (count_ == 0) return {};
    std::vector<uint64_t> words{count_, total_, min_, max_, std::bit_cast<uint64_t>(squares_)};
    words.insert(words.end(), buckets_.begin(), buckets_.end());
    return words;
}

Durations Durations::from_words(const std::vector<uint64_t>& words) {
    Durations made;
    if (words.empty()) return made;
    auto next = words.begin();
    constexpr size_t head_words = 5;
    if (words.size() <= head_words) throw std::invalid_argument("a histogram is cut short");
    for (uint64_t* member : {&made.count_, &made.total_, &made.min_, &made.max_}) *member = *next++;
    made.squares_ = std::bit_cast<double>(*next++);
    made.buckets_.assign(next, words.end());
    made.first_bucket_ = bucket_of(made.min_);
    if (made.min_ > made.max_ ||
        made.buckets_.size() != bucket_of(made.max_) - made.first_bucket_ + 1)
        throw std::invalid_argument("a histogram does not fit its range");
    return made;
}

uint64_t Durations::deviation() const {
    if (count_ < 2) return 0;
    const auto total = static_cast<double>(total_);
    const auto count = static_cast<double>(count_);
    return saturated(std::sqrt(std::max(squares_ - total * total / count, 0.0) / (count - 1)));
}

uint64_t Durations::percentile(double fraction) const {
    if (fraction <= 0 || fraction >= 1) return fraction <= 0 ? min() : max_;
    const auto position = std::max<uint64_t>(
        1, static_cast<uint64_t>(std::ceil(fraction * static_cast<double>(count_))));
    uint64_t seen = 0;
    for (uint32_t i = 0; i < buckets_.size(); ++i)
        if ((seen += buckets_[i]) >= position)
            return std::clamp(middle_of(first_bucket_ + i), min_, max_);
    return max_;
}

}  // namespace keel::analysis
