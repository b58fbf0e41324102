// The buffer of a process that has not exited. It has no checksums, since its writer is the
// program.
#pragma once

#include <filesystem>
#include <format/meta.hpp>
#include <memory>
#include <optional>
#include <vector>

namespace keel::trace {

struct PoolCopy {
    struct Chunk {
        uint64_t serial;
        uint32_t tid;
        std::vector<uint64_t> records;
    };
    format::PoolHeader header;
    std::vector<Chunk> chunks;  ///< those that hold records, by serial number
    std::vector<format::LastingMeta> lasting;
    bool damaged = false;  ///< there were more
};

/// Nothing if the file is no pool.
std::optional<format::PoolHeader> read_pool_header(const std::filesystem::path& path);
/// Likewise null.
std::shared_ptr<const PoolCopy> copy_pool(const std::filesystem::path& path);

}  // namespace keel::trace
