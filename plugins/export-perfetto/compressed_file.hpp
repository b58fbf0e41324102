// A Perfetto file whose packets are compressed in blocks, on all the cores that we may use.
//
// Each block becomes one packet that holds a zlib stream, which Perfetto has read since v3. Blocks
// are cut by size alone and written in order, so the file does not depend on the number of cores.
#pragma once

#include <base/output.hpp>
#include <base/threads.hpp>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <vector>

#include "deflater.hpp"

namespace keel::perfetto {

class CompressedFile {
public:
    explicit CompressedFile(const std::string& path);
    ~CompressedFile();
    CompressedFile(const CompressedFile&) = delete;
    CompressedFile& operator=(const CompressedFile&) = delete;

    /// Append whole packets here, and call `drain` after each.
    base::Text& packets() { return packets_; }
    void drain() {
        if (packets_.size() >= block_bytes) [[unlikely]]
            hand_over();
    }
    void commit();

private:
    static constexpr size_t block_bytes = 256 << 10;

    struct Block {
        base::Text packets;
        std::string_view result;  ///< what goes into the file: in `compressed`, or else `packets`
        std::unique_ptr<char[]> compressed;
        bool done = false;
    };

    static void compress(Block& block, Deflater& deflater);

    void hand_over();
    void queue_block();
    void write_until(size_t most_queued);
    void add_worker();
    void work(Deflater& deflater);
    void compress_next(std::unique_lock<std::mutex>& lock, Deflater& deflater);

    base::StagedFile file_;
    base::Text packets_;
    std::vector<std::unique_ptr<Block>> spare_;
    Deflater deflater_;
    size_t most_workers_;
    std::vector<base::Thread> workers_;

    std::mutex mutex_;  // guards the rest, and each queued block's `done`
    std::condition_variable has_work_;
    std::condition_variable has_result_;
    std::deque<std::unique_ptr<Block>> queued_;  // in the file's order
    size_t claimed_ = 0;  // this many, at the front, are compressed or being compressed
    bool stopping_ = false;
};

}  // namespace keel::perfetto
