#include "pool.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace keel::trace {
namespace {

/// Reads nothing if it could not be opened.
class PoolFile {
public:
    explicit PoolFile(const std::filesystem::path& path)
        : fd_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
        posix_fadvise(fd_, 0, 0, POSIX_FADV_RANDOM);  // most of it is holes
    }
    ~PoolFile() {
        if (fd_ >= 0) close(fd_);
    }
    PoolFile(const PoolFile&) = delete;
    PoolFile& operator=(const PoolFile&) = delete;

    [[nodiscard]] uint64_t size_bytes() const {
        return static_cast<uint64_t>(std::max<off_t>(lseek(fd_, 0, SEEK_END), 0));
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

std::optional<format::PoolHeader> header_of(const PoolFile& file) {
    format::PoolHeader header{};
    if (file.read_at(0, &header) == 0 || header.magic != format::pool_magic ||
        header.format_version > format::version || header.chunk_bytes < format::min_chunk_bytes ||
        header.chunk_bytes > format::max_chunk_bytes || !std::has_single_bit(header.chunk_bytes))
        return {};
    return header;
}

/// Returns how many chunks the block takes up.
uint64_t copy_lasting(const PoolFile& file, uint64_t at, const format::ChunkHeader& chunk,
                      PoolCopy& pool) {
    if (chunk.lasting_bytes > format::max_lasting_bytes) {
        pool.damaged = true;
        return 1;
    }
    const auto& name = chunk.lasting_name;
    std::string bytes(chunk.lasting_bytes, '\0');
    if (file.read_at(at + sizeof chunk, bytes.data(), bytes.size()) == bytes.size())
        pool.lasting.push_back({pool.lasting.size(),
                                {name.data(), strnlen(name.data(), name.size())},
                                std::move(bytes)});
    else
        pool.damaged = true;
    return (sizeof chunk + chunk.lasting_bytes - 1) / pool.header.chunk_bytes + 1;
}

}  // namespace

std::optional<format::PoolHeader> read_pool_header(const std::filesystem::path& path) {
    return header_of(PoolFile(path));
}

std::shared_ptr<const PoolCopy> copy_pool(const std::filesystem::path& path) {
    const PoolFile file(path);
    const auto header = header_of(file);
    if (!header) return nullptr;

    auto pool = std::make_shared<PoolCopy>(PoolCopy{*header});
    const uint64_t body_bytes =
        file.size_bytes() - std::min(file.size_bytes(), format::pool_header_bytes);
    const uint64_t count =
        (body_bytes + header->chunk_bytes - sizeof(format::ChunkHeader)) / header->chunk_bytes;
    for (uint64_t index = 0; index < count; ++index) {
        if (index >= header->unused_begin && index < header->unused_end) {
            index = header->unused_end - 1;
            continue;
        }
        const uint64_t at = format::pool_header_bytes + index * header->chunk_bytes;
        format::ChunkHeader chunk{};
        file.read_at(at, &chunk);
        if (chunk.serial == 0) {
            if (chunk.lasting_bytes != 0) index += copy_lasting(file, at, chunk, *pool) - 1;
            continue;
        }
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
