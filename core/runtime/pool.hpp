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
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pool_file.hpp"

namespace keel::runtime {

struct Slot {
    std::atomic<uint8_t> state;
    // These three change only while the chunk is claimed, and the last also while it is pinned.
    bool in_memory;          ///< and not in the file
    uint16_t usable_words;   ///< of the chunk with its header; the rest has no blocks of the disk
    uint32_t written_bytes;  ///< already in the log
    std::atomic<uint64_t> serial;
    format::ChunkHeader* chunk;

    [[nodiscard]] uint64_t* records() const { return reinterpret_cast<uint64_t*>(chunk + 1); }
    [[nodiscard]] uint64_t* end() const {
        return reinterpret_cast<uint64_t*>(chunk) + usable_words;
    }
};

/// How much of a chunk a thread needs. Most threads record little, so their first is a small one.
enum class Extent { small, whole };

/// A chunk's records that are not yet in the log.
struct PinnedPiece {
    Slot* slot;
    uint32_t used_bytes;
    bool sealed;
};

struct PoolOptions {
    std::vector<std::string> paths;  ///< the first that has room is used; else private memory
    size_t bytes;
    /// Is told of each path before it is tried, and of memory as "".
    std::function<void(const std::string&)> announce = [](const std::string&) {};
    /// While this has room and the pool's own disk has none, chunks are made in private memory.
    std::string log_directory = {};
    /// The pool grows so that half of it, but no more than this, is not held by threads.
    uint32_t most_spare_chunks = UINT32_MAX;
};

class Pool {
public:
    explicit Pool(const PoolOptions& options);

    /// Empty if the pool is in private memory.
    [[nodiscard]] std::string path() const { return file_ ? file_->path() : ""; }
    [[nodiscard]] size_t record_words() const {
        return (chunk_bytes_ - sizeof(format::ChunkHeader)) / sizeof(uint64_t);
    }
    [[nodiscard]] uint32_t size() const { return count_.load(std::memory_order_acquire); }
    [[nodiscard]] uint32_t sealed_count() const { return sealed_.load(std::memory_order_relaxed); }

    /// Each returns null if it finds no chunk, and takes no lock. `claim` prefers those in use
    /// before, which are warm. While the disk is full, either may give a small one for a whole.
    Slot* claim(Extent extent);
    Slot* steal();
    void publish(Slot& slot, uint32_t tid);
    void seal(Slot& slot);

    /// Whether threads hold so many chunks that the pool should grow.
    [[nodiscard]] bool is_crowded() const;
    /// Adds chunks if so. It waits for the file thread. Call it in a CriticalSection.
    void grow();
    /// Whether the threads hold every chunk that there can be, so that waiting for one is in vain.
    [[nodiscard]] bool is_exhausted() const {
        return live_ >= (disk_full_ ? usable_.load() : size());
    }
    /// Whether the disk has refused a chunk since `retry_disk`. It is not asked meanwhile.
    [[nodiscard]] bool disk_full() const { return disk_full_; }
    void retry_disk() { disk_full_ = false; }
    void reopen_file();

    /// See keel_process_service.lasting_memory. Call it in a CriticalSection.
    void* add_lasting_memory(std::string_view name, size_t bytes);

    /// In the order in which they must be written. One caller at a time, who unpins them all.
    void pin(bool also_live, std::vector<PinnedPiece>& pieces);
    void unpin(const PinnedPiece& piece, bool written);

    /// At the end: counts the records that are neither in the log nor in the file as lost.
    void count_unsaved_records(std::vector<PinnedPiece>& pieces);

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
    char* map_file(const std::string& path, size_t bytes);
    void add_chunks(char* memory, uint32_t count, bool in_memory);
    bool make_usable(Slot& slot, Extent extent);
    bool move_to_memory(Slot& slot);
    void count_file_chunks();

    std::optional<PoolFile> file_;
    std::string log_directory_;
    uint32_t most_spare_chunks_;
    uint32_t chunk_bytes_;
    std::atomic<uint32_t> capacity_;
    format::PoolHeader* header_ = nullptr;
    Slot* slots_;
    std::atomic<uint32_t> count_ = 0;
    std::atomic<uint32_t> usable_ = 0;  ///< chunks with usable words
    std::atomic<bool> disk_full_ = false;
    std::atomic<uint32_t> live_ = 0;
    std::atomic<uint32_t> sealed_ = 0;
    std::atomic<uint64_t> next_serial_ = 1;
    std::mutex growing_;  // guards file_
};

}  // namespace keel::runtime
