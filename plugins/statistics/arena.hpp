// Hands out the records of saved_memory.hpp, from blocks that grow with use.
#pragma once

#include <keel/ext/process.h>

#include <atomic>
#include <mutex>

#include "saved_memory.hpp"

namespace keel::statistics {

using Word = std::atomic<uint64_t>;
using Summary = saved::Summary<Word>;

/// All zeros is the empty state, the mutex included. It lives in memory that a fork wipes, since a
/// child has none of its parent's blocks.
class Arena {
public:
    /// Zeroed but for its head; null if the newest block has no room. It takes no lock and makes no
    /// system call.
    void* claim(saved::Head head);
    /// Calls `attempt`, which returns false if a claim failed, with more room until it succeeds or
    /// there is no memory left. Blocks are made here and not in `claim`, where less stack is left.
    template <class Attempt>
    void with_room(const keel_process_service& process, Attempt attempt) {
        for (uint32_t count = block_count_; !attempt() && !exhausted_; count = block_count_)
            grow(process, count);
    }
    /// Makes the first block if there is none. Null if there is no memory.
    Summary* summary(const keel_process_service& process);
    /// Whether a block was needed and there was no memory of any kind.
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
