// Letting another core prepare the words that this thread works through.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

namespace keel::trace {

class BatchQueue {
public:
    /// The most that one call of `append` may ask for.
    static constexpr size_t batch_words = 32 << 10;
    /// Takes what was appended since its last call, and returns false to stop.
    using Consumer = std::function<bool(std::span<const uint64_t>)>;

    /// Runs `produce` on a thread of its own, a bounded distance ahead of `consume`, which runs on
    /// this one. With one core, or with no thread to be had, they take turns here instead. Throws
    /// what either throws.
    static void run(const std::function<void(BatchQueue&)>& produce, const Consumer& consume);

    /// Room for the producer to fill. Null if the consumer has stopped, as the producer then must.
    uint64_t* append(size_t words) {
        if (filling_.used + words > batch_words && !hand_over()) [[unlikely]]
            return nullptr;
        filling_.used += words;
        return &filling_.words[filling_.used - words];
    }

private:
    struct Batch {
        std::unique_ptr<uint64_t[]> words;
        size_t used = 0;
    };

    explicit BatchQueue(const Consumer& consume);
    bool hand_over();
    void produce_all(const std::function<void(BatchQueue&)>& produce);
    void consume_all();
    void stop();

    Batch filling_;  // the producer's
    bool has_thread_ = false;

    alignas(64) const Consumer& consume_;
    std::mutex mutex_;  // guards the rest
    std::condition_variable changed_;
    std::deque<Batch> ready_;
    std::vector<Batch> spare_;
    bool produced_all_ = false;
    bool stopped_ = false;
    std::exception_ptr failure_;
};

}  // namespace keel::trace
