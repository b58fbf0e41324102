// The chunks that threads record into: one file-backed mapping, so that the page cache keeps what
// a killed process wrote.
//
//          claim             publish           seal             release (written to the log)
//   free --------> claimed ----------> live ---------> sealed --------> free
//                     ^------------------------------------'  steal (when_full = "overwrite")
//
// Each step is one atomic operation on the chunk's Slot. A live chunk has one writer, its thread,
// which commits a record by a release store to `used_bytes`; anyone may read below that. Whoever
// copies a chunk out pins it first, which keeps it from being stolen.
//
// A thread seals its chunk before its next one takes a serial number. So among the chunks whose
// serial is below one read beforehand, a scan that finds a chunk also finds its predecessors, and
// writing them by serial keeps each thread's records in order.
#pragma once

#include <atomic>
#include <format/files.hpp>
#include <functional>
#include <mutex>
#include <span>
#include <string>
#include <vector>

namespace keel::runtime {

struct Slot {
    std::atomic<uint32_t> state;
    uint32_t written_bytes;  ///< already in the log; changed only while claimed or pinned
    std::atomic<uint64_t> serial;
    format::ChunkHeader* chunk;

    [[nodiscard]] uint64_t* records() const { return reinterpret_cast<uint64_t*>(chunk + 1); }
};

/// A chunk's records that are not yet in the log.
struct PinnedPiece {
    Slot* slot;
    uint32_t used_bytes;
    bool sealed;
};

class Pool {
public:
    /// In the first of `paths` that has room; else in private memory. `announce` is told of each
    /// before it is tried, and of memory as "".
    Pool(const std::vector<std::string>& paths, size_t bytes,
         const std::function<void(const std::string&)>& announce);

    /// Empty if the pool is in private memory.
    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] size_t record_words() const {
        return (chunk_bytes_ - sizeof(format::ChunkHeader)) / sizeof(uint64_t);
    }
    [[nodiscard]] uint32_t size() const { return count_.load(std::memory_order_acquire); }
    [[nodiscard]] uint32_t sealed_count() const { return sealed_.load(std::memory_order_relaxed); }

    /// Each returns null if it finds no chunk. `claim` prefers those in use before, which are warm.
    Slot* claim();
    Slot* steal();
    void publish(Slot& slot, uint32_t tid);
    void seal(Slot& slot);

    /// In the order in which they must be written. One caller at a time, who unpins them all.
    void pin(bool also_live, std::vector<PinnedPiece>& pieces);
    void unpin(const PinnedPiece& piece, bool written);

    void mark_alive(uint64_t now_ns) { std::atomic_ref(header_->alive_ns) = now_ns; }
    void mark_logged(uint64_t record_bytes) {
        std::atomic_ref(header_->logged_bytes) = record_bytes;
    }
    void count_loss(format::Loss cause, uint64_t events = 1) {
        std::atomic_ref(header_->losses[cause]).fetch_add(events, std::memory_order_relaxed);
    }
    [[nodiscard]] uint64_t losses(format::Loss cause) const {
        return std::atomic_ref(header_->losses[cause]).load(std::memory_order_relaxed);
    }

private:
    void add_chunks(char* memory, uint32_t count);
    [[nodiscard]] bool should_grow() const;
    void grow();

    std::string path_;
    uint32_t chunk_bytes_;
    std::atomic<uint32_t> capacity_;
    format::PoolHeader* header_ = nullptr;
    Slot* slots_;
    std::atomic<uint32_t> count_ = 0;
    std::atomic<uint32_t> live_ = 0;
    std::atomic<uint32_t> sealed_ = 0;
    std::atomic<uint64_t> next_serial_ = 1;
    std::mutex growing_;
};

}  // namespace keel::runtime
