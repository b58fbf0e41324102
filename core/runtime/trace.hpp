// One process's part of a trace: its pool, its log and its meta file.
#pragma once

#include <runtime/runtime.hpp>

#include "clock.hpp"
#include "meta_file.hpp"
#include "modules.hpp"
#include "pool.hpp"

namespace keel::runtime {

class Trace {
public:
    /// Creates the files. Throws if it cannot.
    explicit Trace(const TraceOptions& options);

    /// A claimed chunk, as `when_full` provides one; null if the event has to be lost. It locks
    /// only if it has to write, or to grow the pool for a new thread.
    Slot* claim_chunk(bool may_block, Extent extent);
    /// Hands a chunk on to be written.
    void seal(Slot& slot);
    [[nodiscard]] bool overwrites() const { return when_full_ == WhenFull::overwrite; }
    /// Why claim_chunk gave none.
    [[nodiscard]] format::Loss loss_cause() const {
        return write_failed_ || pool.disk_full() ? format::unwritable : format::dropped;
    }

    /// For the background thread: writes the sealed chunks.
    void write_sealed_chunks();
    /// For the background thread, now and then: clock, libraries, losses and, if asked, open
    /// chunks.
    void tick(bool also_live);
    /// Writes every committed record.
    void flush();
    /// Flushes and, if that worked, removes the pool. Nothing is written afterwards.
    void finish();
    /// For a new file thread, while the files can still be reached.
    void reopen_files();

private:
    Trace(const TraceOptions& options, std::string path, const std::string& key);
    [[nodiscard]] bool may_write(bool may_block) const {
        return when_full_ == WhenFull::wait && may_block && !write_failed_;
    }
    Pool make_pool(const TraceOptions& options, const std::string& key);
    void add_progress();
    void add_losses();
    // With writing_ held.
    Slot* wait_for_chunk(Extent extent);
    bool write_chunks(bool also_live);
    int write_pieces(std::span<const PinnedPiece> pieces);

    AppendFile log_;  // guarded by writing_

public:
    const std::string directory;
    MetaFile meta;
    Pool pool;
    Modules modules;

private:
    WhenFull when_full_;
    std::atomic<bool> write_failed_ = false;

    std::mutex writing_;  // guards the rest
    std::vector<PinnedPiece> pieces_;
    std::array<uint64_t, format::loss_count> losses_added_{};
    clock::Tracker clock_;
    uint64_t record_bytes_ = 0;
    bool finished_ = false;
};

}  // namespace keel::runtime
