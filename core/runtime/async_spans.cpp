#include "async_spans.hpp"

#include <utility>

#include "critical_section.hpp"

namespace keel::runtime {

AsyncSpans::Bucket* AsyncSpans::bucket_of(keel_id id, size_t level, bool grows) {
    const size_t bits = 6 + 2 * level;
    Bucket* buckets = levels_[level];
    if (buckets == nullptr && grows) {
        const CriticalSection section;
        auto fresh = std::make_unique<Bucket[]>(size_t{1} << bits);
        if (levels_[level].compare_exchange_strong(buckets, fresh.get())) buckets = fresh.release();
    }
    return buckets != nullptr ? &buckets[id * 0x9e3779b97f4a7c15 >> (64 - bits)] : nullptr;
}

bool AsyncSpans::exchange(Bucket& bucket, size_t slot, keel_id expected, keel_id key,
                          Begin& begin) {
    std::atomic<keel_id>& held = bucket.keys[slot];
    if (held.load(std::memory_order_relaxed) != expected ||
        !held.compare_exchange_strong(expected, busy))
        return false;
    if (!bucket.begins[slot]) bucket.begins[slot] = std::make_unique<Begin>();
    std::swap(*bucket.begins[slot], begin);
    held.store(key, std::memory_order_release);
    return true;
}

uint32_t AsyncSpans::put(Begin& begin) {
    const keel_id id = begin.event.id;
    Bucket* bucket = nullptr;
    for (size_t level = 0; level < level_count; ++level) {
        bucket = bucket_of(id, level, true);
        for (size_t slot = 0; slot < bucket_size; ++slot)
            if (exchange(*bucket, slot, 0, id, begin)) return 0;
    }
    // Spans that never end must not keep out all later ones.
    const auto oldest = std::min_element(bucket->keys.begin(), bucket->keys.end());
    const keel_id victim = *oldest;
    const bool is_placed =
        victim != busy &&
        exchange(*bucket, static_cast<size_t>(oldest - bucket->keys.begin()), victim, id, begin);
    return is_placed && victim == 0 ? 0 : begin.sinks;
}

bool AsyncSpans::take(keel_id id, Begin& begin) {
    for (size_t level = 0; level < level_count && id != busy; ++level) {
        Bucket* bucket = bucket_of(id, level, false);
        if (bucket == nullptr) return false;
        for (size_t slot = 0; slot < bucket_size; ++slot)
            if (exchange(*bucket, slot, id, 0, begin)) return true;
    }
    return false;
}

}  // namespace keel::runtime
