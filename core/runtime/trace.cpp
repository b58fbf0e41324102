#include "trace.hpp"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <format/checksum.hpp>

#include "contexts.hpp"
#include "critical_section.hpp"
#include "hash_avx2.hpp"
#include "process.hpp"
#include "run_directory.hpp"

namespace keel::runtime {
namespace {

/// Sealed chunks that wake the background thread: enough to make its system calls rare.
constexpr uint32_t wake_backlog = 8;
/// Sealed chunks that mean the background thread gets no core. Going on would touch cold memory,
/// which costs a thread more than writing the chunks out itself.
constexpr uint32_t starved_backlog = 32;
constexpr size_t pieces_per_write = 32;
/// Enough to keep the disk busy. More would only help a policy that loses events.
constexpr uint32_t spare_chunks_for_waiting = 64;
/// About what a process's metadata and first records take.
constexpr uint64_t least_room_bytes = 64 << 10;

/// Stores to a mapping are slow on a network file system, and can fail on a copy-on-write one.
bool suits_mapping(const std::string& directory) {
    struct statfs status{};
    if (statfs(directory.c_str(), &status) != 0) return false;
    return status.f_type == EXT4_SUPER_MAGIC || status.f_type == XFS_SUPER_MAGIC ||
           status.f_type == TMPFS_MAGIC || status.f_type == OVERLAYFS_SUPER_MAGIC;
}

format::ProcessMeta describe_process(const TraceOptions& options) {
    std::error_code ignored;
    // The trace is opened by the first event, but the time before that is part of the run.
    const uint64_t earlier_ns = watched_ns();
    format::ProcessMeta meta{.pid = static_cast<uint64_t>(getpid()),
                             .rank = options.rank,
                             .rank_count = options.rank_count,
                             .boot_ns = clock::now_ns() - earlier_ns,
                             .wall_ns = clock::read_ns(CLOCK_REALTIME) - earlier_ns,
                             .host = host_name(),
                             .boot_id = read_small_file("/proc/sys/kernel/random/boot_id"),
                             .program = std::filesystem::read_symlink("/proc/self/exe", ignored)};
    const std::string words = read_small_file("/proc/self/cmdline");
    for (size_t at = 0; at < words.size(); at += meta.arguments.back().size() + 1)
        meta.arguments.emplace_back(words.c_str() + at);
    return meta;
}

format::OriginMeta describe_origin(const std::string& directory) {
    struct stat pid_namespace{};
    struct stat folder{};
    stat("/proc/self/ns/pid", &pid_namespace);
    stat(directory.c_str(), &folder);
    return {pid_namespace.st_ino, folder.st_dev, folder.st_ino};
}

std::string directory_with_room(const TraceOptions& options) {
    std::string directory = own_directory(options);
    if (room_on_disk(directory, Content::essentials) < least_room_bytes)
        throw std::runtime_error(directory + ": " + margin_reached_text);
    return directory;
}

}  // namespace

Trace::Trace(const TraceOptions& options)
    : Trace(options, directory_with_room(options), new_key(options.rank)) {}

Trace::Trace(const TraceOptions& options, std::string path, const std::string& key)
    : log_(path + "/" + key + format::log_suffix, Content::records),
      directory(std::move(path)),
      meta(directory + "/" + key + format::meta_suffix),
      pool(make_pool(options, key)),
      when_full_(options.when_full) {
    clock::uses_tsc();
    add_progress();
    meta.add_registry();
    add_progress();  // a second clock pair gives the rate, should the process die at once
}

// A pool elsewhere is announced before it is made, so that a kill leaves none that nobody knows of.
Pool Trace::make_pool(const TraceOptions& options, const std::string& key) {
    meta.add(describe_process(options));
    meta.add(describe_origin(directory));
    if (options.expects_samples) meta.add_payload(format::FrameType::expects_samples, "");
    add_to_rank_index(directory, options.rank, key);
    const std::string name = key + format::pool_suffix;
    const std::string beside = directory + "/" + name;
    std::vector<std::string> paths;
    if (!options.buffer_directory.empty())
        paths.push_back(options.buffer_directory + "/keel-" + name);
    else if (suits_mapping(directory))
        paths.push_back(beside);
    paths.push_back("/dev/shm/keel-" + name);
    const auto announce = [&](const std::string& path) {
        if (path != beside) meta.add(format::PoolMeta{path});
        if (path == paths.front() || (options.buffer_directory.empty() && !path.empty())) return;
        meta.add_note(path.empty() ? "no folder could take the buffer's file, so a kill would "
                                     "lose the last second"
                                   : "buffer.directory could not take the buffer's file, which is "
                                     "in /dev/shm instead");
    };
    return Pool({paths, options.buffer_bytes, announce, directory,
                 options.when_full == WhenFull::wait ? spare_chunks_for_waiting : UINT32_MAX});
}

Slot* Trace::claim_chunk(bool may_block, Extent extent) {
    if (may_block && extent == Extent::small && pool.is_crowded()) {
        const CriticalSection section;
        pool.grow();
    }
    if (may_write(may_block) && pool.sealed_count() >= starved_backlog) {
        const CriticalSection section;
        if (const std::unique_lock lock(writing_, std::try_to_lock); lock)
            on_own_stack(Stack::core, [this] { write_chunks(false); });
    }
    if (Slot* slot = pool.claim(extent)) return slot;
    if (when_full_ == WhenFull::overwrite) return pool.steal();
    if (!may_write(may_block) || (pool.disk_full() && pool.is_exhausted())) return nullptr;

    const CriticalSection section;
    const std::lock_guard lock(writing_);
    Slot* slot = nullptr;
    on_own_stack(Stack::core, [&] { slot = wait_for_chunk(extent); });
    return slot;
}

// Other threads claim chunks without the lock, so they may take all that this one frees. And there
// may be nothing to write while each of them is between claiming a chunk and sealing its last.
Slot* Trace::wait_for_chunk(Extent extent) {
    for (;;) {
        if (Slot* slot = pool.claim(extent)) return slot;
        if (!write_chunks(false)) return pool.claim(extent);
        if (!pieces_.empty()) continue;
        pool.grow();
        if (pool.is_exhausted()) return pool.claim(extent);
        usleep(50);
    }
}

void Trace::seal(Slot& slot) {
    pool.seal(slot);
    if (when_full_ != WhenFull::overwrite &&
        pool.sealed_count() >= std::min(wake_backlog, pool.size() / 4))
        process().background_thread.wake();
}

void Trace::write_sealed_chunks() {
    const std::lock_guard lock(writing_);
    if (when_full_ != WhenFull::overwrite && !write_failed_) write_chunks(false);
}

void Trace::tick(bool also_live) {
    const std::lock_guard lock(writing_);
    if (finished_) return;
    pool.mark_alive(clock::now_ns());
    if (pool.disk_full()) meta.add_note(margin_reached_text);
    pool.retry_disk();
    pool.grow();  // for threads that may not wait for that
    add_progress();
    if (when_full_ == WhenFull::overwrite) return;  // a flight recorder's files do not grow
    add_losses();
    write_chunks(also_live);
}

void Trace::flush() {
    const std::lock_guard lock(writing_);
    if (finished_) return;
    add_progress();
    add_losses();
    write_chunks(true);
}

void Trace::finish() {
    const std::lock_guard lock(writing_);
    add_progress();
    const bool written = write_chunks(true);
    if (pool.disk_full()) meta.add_note(margin_reached_text);
    if (!written) pool.count_unsaved_records(pieces_);
    add_losses();
    finished_ = true;
    if (written) {
        meta.add(clock::read_pair());
        meta.add(format::ExitMeta{clock::now_ns(), record_bytes_});
    }
    const bool deleted = log_.deleted();
    if (deleted) log(KEEL_LOG_WARNING, "the trace in " + directory + " was deleted during the run");
    const bool needs_pool = !deleted && (!written || meta.sync() != 0);
    if (needs_pool || pool.path().empty()) return;
    // A reader looks for a pool only if the exit is not the last frame.
    if (unlink(pool.path().c_str()) != 0 && !deleted) meta.add(clock::read_pair());
}

void Trace::reopen_files() {
    const std::lock_guard lock(writing_);
    log_.reopen();
    meta.reopen();
    pool.reopen_file();
}

void Trace::add_progress() {
    if (const format::ClockMeta pair = clock::read_pair(); clock_.needs(pair)) meta.add(pair);
    modules.scan(meta);
}

void Trace::add_losses() {
    for (uint32_t cause = 0; cause < format::loss_count; ++cause) {
        const uint64_t total = pool.losses(static_cast<format::Loss>(cause));
        if (total == losses_added_[cause]) continue;
        meta.add_loss(format::loss_causes[cause], total - losses_added_[cause]);
        losses_added_[cause] = total;
    }
}

// Chunks that cannot be written stay in the pool, where a reader finds them, and each tick tries
// again. So a full disk loses only what is recorded once the pool is full too.
bool Trace::write_chunks(bool also_live) {
    if (finished_) return false;
    pool.pin(also_live, pieces_);
    int error = pieces_.empty() ? 0 : meta.sync();
    for (size_t at = 0; at < pieces_.size(); at += pieces_per_write) {
        const auto batch =
            std::span(pieces_).subspan(at, std::min(pieces_per_write, pieces_.size() - at));
        if (error == 0) error = write_pieces(batch);
        for (const PinnedPiece& piece : batch) pool.unpin(piece, error == 0);
    }
    write_failed_ = error != 0;
    if (error == AppendFile::margin_reached)
        meta.add_note(margin_reached_text);
    else if (error != 0)
        meta.add_note("could not write the trace: " + std::generic_category().message(error));
    return error == 0;
}

int Trace::write_pieces(std::span<const PinnedPiece> pieces) {
    std::array<format::Frame, pieces_per_write> frames;
    std::array<iovec, 2 * pieces_per_write> parts;
    size_t count = 0;
    uint64_t bytes = 0;
    for (const PinnedPiece& piece : pieces) {
        const Slot& slot = *piece.slot;
        if (piece.used_bytes == slot.written_bytes) continue;
        char* payload = reinterpret_cast<char*>(slot.records()) + slot.written_bytes;
        format::Frame& frame = frames[count];
        frame = {.type = format::FrameType::piece,
                 .payload_bytes = piece.used_bytes - slot.written_bytes,
                 .serial = slot.serial,
                 .tid = slot.chunk->tid,
                 .offset_bytes = slot.written_bytes};
        frame.checksum = has_avx2() ? format::checksum_from_hash(
                                          frame, xxh3_with_avx2(payload, frame.payload_bytes))
                                    : format::checksum(frame, payload);
        parts[2 * count] = {&frame, sizeof frame};
        parts[2 * count + 1] = {payload, frame.payload_bytes};
        ++count;
        bytes += frame.payload_bytes;
    }
    const int error = count == 0 ? 0 : log_.append(std::span(parts).first(2 * count));
    if (error == 0) pool.mark_logged(record_bytes_ += bytes);
    return error;
}

}  // namespace keel::runtime
