#include "batch_queue.hpp"

#include <base/cores.hpp>
#include <base/threads.hpp>
#include <utility>

namespace keel::trace {
namespace {

/// Enough to keep the consumer busy while the producer waits for a core.
constexpr size_t most_ready_batches = 8;

}  // namespace

BatchQueue::BatchQueue(const Consumer& consume)
    : filling_{std::make_unique_for_overwrite<uint64_t[]>(batch_words)}, consume_(consume) {}

void BatchQueue::run(const std::function<void(BatchQueue&)>& produce, const Consumer& consume) {
    BatchQueue queue(consume);
    base::Thread producer;
    try {
        queue.has_thread_ = base::usable_cores() > 1;
        if (queue.has_thread_)
            producer = base::start_thread("keel-read", [&] { queue.produce_all(produce); });
    } catch (const std::system_error&) {
        queue.has_thread_ = false;
    }
    if (!queue.has_thread_) {
        produce(queue);
        queue.hand_over();
        return;
    }

    std::exception_ptr failure;
    try {
        queue.consume_all();
    } catch (...) {
        failure = std::current_exception();
    }
    queue.stop();
    producer.join();
    if (!failure) failure = queue.failure_;
    if (failure) std::rethrow_exception(failure);
}

bool BatchQueue::hand_over() {
    if (!has_thread_) {
        stopped_ = stopped_ || !consume_({filling_.words.get(), std::exchange(filling_.used, 0)});
        return !stopped_;
    }
    Batch next;
    {
        std::unique_lock lock(mutex_);
        // Waiting until half are gone spares most of the wake-ups.
        if (ready_.size() >= most_ready_batches)
            changed_.wait(lock,
                          [this] { return stopped_ || ready_.size() <= most_ready_batches / 2; });
        if (stopped_) return false;
        ready_.push_back(std::move(filling_));
        if (!spare_.empty()) {
            next.words = std::move(spare_.back().words);
            spare_.pop_back();
        }
    }
    changed_.notify_all();
    if (!next.words) next.words = std::make_unique_for_overwrite<uint64_t[]>(batch_words);
    filling_ = std::move(next);
    return true;
}

void BatchQueue::produce_all(const std::function<void(BatchQueue&)>& produce) {
    std::exception_ptr failure;
    try {
        produce(*this);
        hand_over();
    } catch (...) {
        failure = std::current_exception();
    }
    const std::lock_guard lock(mutex_);
    failure_ = failure;
    produced_all_ = true;
    changed_.notify_all();
}

void BatchQueue::consume_all() {
    std::unique_lock lock(mutex_);
    while (true) {
        changed_.wait(lock, [this] { return produced_all_ || !ready_.empty(); });
        if (ready_.empty()) return;
        Batch batch = std::move(ready_.front());
        ready_.pop_front();
        const bool has_room = ready_.size() == most_ready_batches / 2;
        lock.unlock();
        if (has_room) changed_.notify_all();
        if (!consume_({batch.words.get(), batch.used})) return;
        lock.lock();
        spare_.push_back(std::move(batch));
    }
}

void BatchQueue::stop() {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
    changed_.notify_all();
}

}  // namespace keel::trace
