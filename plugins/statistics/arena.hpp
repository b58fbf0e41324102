// Hands out the records of support/statistics_memory.hpp, from blocks that grow with use.
#pragma once

#include <keel/ext/process.h>

#include <atomic>
#include <mutex>
#include <support/statistics_memory.hpp>

namespace keel::statistics {

namespace saved = support::statistics;
using Word = std::atomic<uint64_t>;
using Summary = saved::Summary<Word>;

/// All zeros is the empty state, the mutex included. It lives in memory that a fork wipes, since a
/// child has none of its parent's blocks.
class Arena {
public:
    /// Zeroed but for its head; null if there is no memory of any kind. It takes no lock and makes
    /// no system call unless it needs a new block.
    void* claim(const keel_process_service& process, saved::Head head);
    /// Makes the first block if there is none. Null if there is no memory.
    Summary* summary(const keel_process_service& process);
    /// Whether `claim` has returned null.
    [[nodiscard]] bool exhausted() const { return exhausted_; }

private:
    struct Block {
        char* memory;
        uint64_t bytes;
        Word used_bytes;
    };
    /// They reach 8 MiB each, so this is more than the most names can fill.
    static constexpr uint32_t most_blocks = 2048;

    /// Adds a block, unless another thread has since there were `count`.
    void grow(const keel_process_service& process, uint32_t count);
    void add_block(const keel_process_service& process);

    std::mutex growing_;
    std::atomic<bool> exhausted_;
    std::atomic<uint32_t> block_count_;
    Block blocks_[most_blocks];
};

}  // namespace keel::statistics
