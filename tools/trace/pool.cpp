#include "pool.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

namespace keel::trace {
namespace {

/// Reads nothing if it could not be opened.
class File {
public:
    explicit File(const std::filesystem::path& path)
        : fd_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {}
    ~File() {
        if (fd_ >= 0) close(fd_);
    }
    File(const File&) = delete;
    File& operator=(const File&) = delete;

    [[nodiscard]] bool is_locked() const {
        return flock(fd_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    }
    /// Returns how many whole items there were.
    template <class T>
    size_t read_at(uint64_t offset, T* items, size_t count = 1) const {
        const ssize_t bytes = pread(fd_, items, count * sizeof(T), static_cast<off_t>(offset));
        return static_cast<size_t>(std::max<ssize_t>(bytes, 0)) / sizeof(T);
    }

private:
    int fd_;
};

std::optional<format::PoolHeader> header_of(const File& file) {
    format::PoolHeader header{};
    if (file.read_at(0, &header) == 0 || header.magic != format::pool_magic ||
        header.format_version > format::version || header.chunk_bytes < format::min_chunk_bytes ||
        header.chunk_bytes > format::max_chunk_bytes || !std::has_single_bit(header.chunk_bytes))
        return {};
    return header;
}

}  // namespace

// A process's mapping of its pool holds a shared lock on it for good; another reader holds its lock
// for a moment only.
bool pool_in_use(const std::filesystem::path& path) {
    const File file(path);
    return file.is_locked() && usleep(1000) == 0 && file.is_locked();
}

std::optional<format::PoolHeader> read_pool_header(const std::filesystem::path& path) {
    return header_of(File(path));
}

std::shared_ptr<const PoolCopy> copy_pool(const std::filesystem::path& path) {
    const File file(path);
    const auto header = header_of(file);
    if (!header) return nullptr;

    auto pool = std::make_shared<PoolCopy>(PoolCopy{*header});
    uint64_t count = 0;
    format::ChunkHeader chunk{};
    for (uint64_t at = format::pool_header_bytes; file.read_at(at, &chunk) != 0;
         at += header->chunk_bytes, ++count) {
        if (chunk.serial == 0) continue;
        if (chunk.used_bytes > header->chunk_bytes - sizeof chunk) {
            pool->damaged = true;
            continue;
        }
        std::vector<uint64_t> records(chunk.used_bytes / sizeof(uint64_t));
        records.resize(file.read_at(at + sizeof chunk, records.data(), records.size()));
        pool->damaged |= records.size() * sizeof(uint64_t) != chunk.used_bytes;
        format::ChunkHeader after{};  // a running process may have reused it meanwhile
        if (file.read_at(at, &after) != 0 && after.serial == chunk.serial)
            pool->chunks.push_back({chunk.serial, chunk.tid, std::move(records)});
    }
    pool->damaged |= count < header->chunk_count;
    std::ranges::sort(pool->chunks, {}, &PoolCopy::Chunk::serial);
    return pool;
}

}  // namespace keel::trace
