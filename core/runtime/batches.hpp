// The buffers of a batch context: a ring for each thread, apart from the trace's pool so that a
// slow subscriber and a slow disk cannot hold each other up.
#pragma once

#include <keel/ext/contexts.h>

#include <atomic>
#include <memory>
#include <mutex>

#include "subscribers.hpp"

namespace keel::runtime {

/// One producer, the thread that holds it, and one consumer. Positions count words and never
/// wrap; an entry that would straddle the end is preceded by padding.
class Ring {
public:
    explicit Ring(size_t words) : words_(new uint64_t[words]), capacity_(words) {}

    bool try_push(const StoredEvent& stored);
    [[nodiscard]] size_t filled_bytes() const { return (head_ - tail_) * sizeof(uint64_t); }
    /// The thread is ending; another may take the ring over, with what it holds.
    void release() { held_ = false; }

private:
    friend class Batches;
    std::unique_ptr<uint64_t[]> words_;
    size_t capacity_;
    Ring* next_ = nullptr;
    std::atomic<bool> held_ = true;
    alignas(64) std::atomic<uint64_t> head_ = 0;
    alignas(64) std::atomic<uint64_t> tail_ = 0;
};

class Batches {
public:
    void add(keel_context& context, Thread& thread, const StoredEvent& stored);
    /// Hands the subscriber all that the rings hold. Call it in a CriticalSection.
    void deliver(keel_context& context);
    void count_dropped() { dropped_.fetch_add(1, std::memory_order_relaxed); }

    // For the background thread.
    /// When the context's time limit next asks for a delivery.
    [[nodiscard]] uint64_t due_ns() const { return due_ns_; }
    /// Whether a ring has passed the watermark since the last call, or that time has come. It has
    /// also come if the caller is about to end.
    bool take_request(uint64_t now_ns, bool is_last_call);

private:
    Ring& ring_for(const keel_context& context, Thread& thread);
    void deliver_ring(const keel_context& context, Ring& ring);

    std::atomic<Ring*> rings_ = nullptr;  // a list that only grows
    std::atomic<uint64_t> dropped_ = 0;
    std::atomic<bool> requested_ = false;
    std::atomic<uint64_t> delay_ns_ = 0;  // 0 until the first event, or if there is no limit
    std::atomic<uint64_t> due_ns_ = UINT64_MAX;

    std::mutex delivering_;  // guards the rest
    std::vector<keel_event> events_;
    std::vector<const keel_event*> pointers_;
    std::vector<keel_value> values_;
    std::vector<keel_list> lists_;
};

}  // namespace keel::runtime
