// Closing the files of processes that have ended. Each step leaves a trace that reads the same,
// so it may be interrupted anywhere. Others may write in the directory, so no link is written
// through.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include <base/drafts.hpp>
#include <csignal>
#include <format/checksum.hpp>
#include <fstream>

#include "compressed_log.hpp"
#include "pieces.hpp"
#include "unrecorded.hpp"

namespace keel::trace {
namespace {

namespace fs = std::filesystem;

using File = base::OpenFile;

enum class Purpose {
    closing,
    reading,  ///< takes in pools, and compresses nothing else
};

/// A pool outside the directory belongs to the trace that the process wrote, and not to a copy.
bool owns_pool(const ProcessFiles& files, Purpose purpose) {
    const fs::path directory = files.stem.parent_path();
    if (files.pool_path.parent_path() == directory &&
        files.pool_path.filename() == files.key() + format::pool_suffix)
        return true;
    if (files.origin.directory_inode == 0) return purpose == Purpose::closing;
    struct stat status{};
    return ran_here(files.process) && stat(directory.c_str(), &status) == 0 &&
           status.st_dev == files.origin.directory_device &&
           status.st_ino == files.origin.directory_inode;
}

/// What `cp -l` or `rsync --link-dest` has copied is still one file, and another trace's too.
bool has_other_names(const File& file) {
    struct stat status{};
    return fstat(file.descriptor(), &status) != 0 || status.st_nlink > 1;
}

/// The frames that say what else a pool held, once its records are in the log.
std::string frames_for_pool(const ProcessFiles& files, const PiecesRead& read) {
    std::string frames;
    for (size_t i = 0; i < format::loss_count; ++i)
        if (read.pool_losses[i] != 0)
            frames += frame_of(format::LossMeta{format::loss_causes[i], read.pool_losses[i]});
    if (read.partly_in_memory) frames += frame_of(format::LossMeta{in_memory_cause, 0, 1});
    if (const auto pool = files.pool())
        for (const format::LastingMeta& block : pool->lasting) frames += frame_of(block);
    return frames + frame_of(format::CollectedMeta{read.record_bytes, files.alive_ns});
}

/// On a full disk the file is left as it was, and not with a torn frame that would read as damage.
void append_whole(const File& file, const std::string& frames) {
    const base::DelayedSignals delayed;
    const off_t size = lseek(file.descriptor(), 0, SEEK_END);
    if (base::write_all(file.descriptor(), frames)) return;
    const int cause = errno;
    [[maybe_unused]] const int result = ftruncate(file.descriptor(), size);
    throw std::system_error(cause, std::generic_category());
}

void close_process(const fs::path& stem, Purpose purpose) {
    const File meta(stem.string() + format::meta_suffix,
                    O_RDWR | O_APPEND | O_NOFOLLOW | O_NONBLOCK);
    flock(meta.descriptor(), LOCK_EX);  // against another closer
    Schemas schemas;
    const ProcessFiles files(stem, schemas);
    const bool has_pool = files.ending == Ending::abrupt && !files.record_bytes;
    if (has_pool ? files.liveness != Liveness::ended || has_other_names(meta) : !files.record_bytes)
        return;

    // The first clock frame follows the making and locking of the pool, and precedes every record.
    const bool newborn = files.clock.empty() && files.log_bytes == 0;
    if (newborn && files.process.pid != 0 && kill(static_cast<pid_t>(files.process.pid), 0) == 0)
        return;

    if (has_pool || (purpose == Purpose::closing &&
                     !read_pieces(files, [](const Piece&) { return false; }).compressed)) {
        CompressedLog log(stem.parent_path());
        const PiecesRead read =
            read_pieces(files, [&](const Piece& piece) { return log.add(piece); });
        if (!read.damage.empty() && !newborn) return;  // rewriting would hide it
        log.move_to(files.file(format::log_suffix));
        if (has_pool) append_whole(meta, frames_for_pool(files, read));
    }
    if (!files.pool_path.empty() && owns_pool(files, purpose)) fs::remove(files.pool_path);
}

/// Whether the caller owns the meta file and its last frame is no ending. It parses nothing.
bool may_have_own_pool(const fs::path& meta) {
    struct stat status{};
    if (lstat(meta.c_str(), &status) != 0 || status.st_uid != geteuid()) return false;
    constexpr int ending_bytes = sizeof(format::Frame) + 2 * sizeof(uint64_t);
    format::Frame last;
    std::ifstream(meta, std::ios::binary)
        .seekg(-ending_bytes, std::ios::end)
        .read(reinterpret_cast<char*>(&last), sizeof last);
    return last.magic != format::frame_magic ||
           (last.type != format::FrameType::exit && last.type != format::FrameType::collected);
}

}  // namespace

std::vector<std::string> close_trace(const fs::path& directory, std::optional<int64_t> rank) {
    std::vector<std::string> problems;
    collect_unrecorded(directory);
    for (const fs::path& stem : Listing(directory, rank).stems) {
        try {
            close_process(stem, Purpose::closing);
        } catch (const std::runtime_error& error) {
            problems.push_back(stem.string() + " stays uncompressed: " + error.what());
        }
    }
    return problems;
}

void collect_pools(const fs::path& directory) {
    std::error_code ignored;
    if (!fs::is_directory(directory, ignored) || access(directory.c_str(), R_OK | W_OK) != 0)
        return;
    collect_unrecorded(directory);
    for (const fs::path& stem : Listing(directory).stems) {
        try {
            if (may_have_own_pool(stem.string() + format::meta_suffix))
                close_process(stem, Purpose::reading);
        } catch (const std::runtime_error&) {  // it reads the same uncollected
        }
    }
}

}  // namespace keel::trace
