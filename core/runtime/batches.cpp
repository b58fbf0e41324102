#include "batches.hpp"

#include <algorithm>
#include <utility>

#include "contexts.hpp"
#include "critical_section.hpp"
#include "process.hpp"
#include "thread.hpp"

namespace keel::runtime {
namespace {

/// Starts an entry in a ring; the words of its two parts follow.
struct Entry {
    uint32_t total_words;  ///< 0: padding, to the end of the ring
    uint32_t first_words;
    uint64_t part;
    keel_event event;
};
constexpr size_t entry_words = format::words_in<Entry>;

constexpr size_t most_batch_events = 4096;
constexpr size_t most_batch_values = 4 * most_batch_events;

size_t buffer_bytes(const keel_context_config& config) {
    return config.buffer_bytes != 0 ? std::max<size_t>(config.buffer_bytes, 1024) : 256 << 10;
}

size_t watermark_bytes(const keel_context_config& config) {
    return config.watermark_bytes != 0 ? config.watermark_bytes : buffer_bytes(config) / 2;
}

uint64_t delay_ns(const keel_context_config& config) {
    return std::clamp<uint64_t>(config.max_delay_ns, 1'000'000, UINT64_MAX / 2);
}

}  // namespace

bool Ring::try_push(const StoredEvent& stored) {
    const size_t words = entry_words + stored.words.size() + stored.end_words.size();
    const uint64_t head = head_.load(std::memory_order_relaxed);
    const size_t to_end = capacity_ - head % capacity_;
    const size_t padding = words > to_end ? to_end : 0;
    if (head + padding + words - tail_.load(std::memory_order_acquire) > capacity_) return false;

    if (padding != 0) words_[head % capacity_] = 0;
    uint64_t* out = &words_[(head + padding) % capacity_];
    const Entry entry{static_cast<uint32_t>(words), static_cast<uint32_t>(stored.words.size()),
                      static_cast<uint64_t>(stored.part), stored.event};
    std::memcpy(out, &entry, sizeof entry);
    out = std::copy(stored.words.begin(), stored.words.end(), out + entry_words);
    std::copy(stored.end_words.begin(), stored.end_words.end(), out);
    head_.store(head + padding + words, std::memory_order_release);
    return true;
}

Ring& Batches::ring_for(const keel_context& context, Thread& thread) {
    Ring*& ring = thread.cold().rings[context.index];
    if (ring != nullptr) return *ring;
    const CriticalSection section;
    thread.become_producer();
    if (context.config.max_delay_ns != 0 && delay_ns_.exchange(delay_ns(context.config)) == 0) {
        due_ns_ = clock::now_ns() + delay_ns_;
        process().background_thread.wake();
    }
    for (Ring* spare = rings_; spare != nullptr; spare = spare->next_)
        if (!spare->held_.exchange(true)) return *(ring = spare);
    ring = new Ring(buffer_bytes(context.config) / sizeof(uint64_t));
    ring->next_ = rings_;
    while (!rings_.compare_exchange_weak(ring->next_, ring)) {
    }
    return *ring;
}

void Batches::add(keel_context& context, Thread& thread, const StoredEvent& stored) {
    Ring& ring = ring_for(context, thread);
    bool pushed = ring.try_push(stored);
    if (!pushed && context.config.drop_when_full == 0 && !thread.cold().never_block) {
        const CriticalSection section;
        deliver(context);
        pushed = ring.try_push(stored);
    }
    if (!pushed) count_dropped();
    if ((!pushed || ring.filled_bytes() >= watermark_bytes(context.config)) && !requested_) {
        requested_ = true;
        process().background_thread.wake();
    }
}

bool Batches::take_request(uint64_t now_ns, bool is_last_call) {
    const bool is_due = now_ns >= due_ns_ || (is_last_call && delay_ns_ != 0);
    if (is_due) due_ns_ = now_ns + delay_ns_;
    return (requested_ && requested_.exchange(false)) || is_due;
}

void Batches::deliver(keel_context& context) {
    // A subscriber that flushes may already be inside this very function.
    const auto lock = inside_subscriber ? std::unique_lock(delivering_, std::try_to_lock)
                                        : std::unique_lock(delivering_);
    if (!lock || context.closed) return;
    on_own_stack(Stack::callbacks, [&] {
        events_.reserve(most_batch_events);
        pointers_.reserve(most_batch_events);
        values_.resize(most_batch_values);
        lists_.resize(most_batch_values);

        const PluginCall call(context.config.on_batch);
        const bool was_inside = std::exchange(inside_subscriber, true);
        for (Ring* ring = rings_; ring != nullptr; ring = ring->next_) deliver_ring(context, *ring);
        if (const uint64_t dropped = dropped_.exchange(0); dropped != 0)
            context.config.on_batch(context.config.user, nullptr, 0, dropped);
        inside_subscriber = was_inside;
    });
}

void Batches::deliver_ring(const keel_context& context, Ring& ring) {
    const uint64_t head = ring.head_.load(std::memory_order_acquire);
    for (uint64_t at = ring.tail_; at < head; ring.tail_.store(at, std::memory_order_release)) {
        events_.clear();
        pointers_.clear();
        size_t used = 0;
        while (at < head && events_.size() < most_batch_events &&
               used + KEEL_MAX_FIELDS <= most_batch_values) {
            const uint64_t* words = &ring.words_[at % ring.capacity_];
            if (*words == 0) {
                at += ring.capacity_ - at % ring.capacity_;
                continue;
            }
            Entry entry;
            std::memcpy(&entry, words, sizeof entry);
            const std::span values(words + entry_words, entry.total_words - entry_words);
            const StoredEvent stored{entry.event, static_cast<format::Part>(entry.part),
                                     values.first(entry.first_words),
                                     values.subspan(entry.first_words)};
            pointers_.push_back(
                &events_.emplace_back(unpack(stored, &values_[used], &lists_[used])));
            used += entry.event.schema->field_count;
            at += entry.total_words;
        }
        context.config.on_batch(context.config.user, pointers_.data(), pointers_.size(),
                                dropped_.exchange(0));
    }
}

}  // namespace keel::runtime
