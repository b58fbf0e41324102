// The file behind a pool. It is sparse: a page gets a block of the disk just before its first use,
// so a process that records one event and is killed leaves a few kilobytes and not a whole buffer.
#pragma once

#include "file.hpp"

namespace keel::runtime {

class PoolFile : public HeldFile {
public:
    /// Throws std::system_error.
    explicit PoolFile(std::string path) : HeldFile(std::move(path), IfInherited::close) {}

    /// Lengthens the file and maps the new part, which a forked child does not inherit. Returns
    /// null if it cannot. The file is locked while it is mapped, which tells readers that this
    /// process still runs. Not thread-safe.
    char* extend(size_t bytes);
    /// Gets the disk's blocks for mapped pages that are not yet in use, or returns false. A store
    /// to a page without one raises SIGBUS when the disk is full. This needs no descriptor and no
    /// lock, and keeps errno.
    [[nodiscard]] bool reserve(char* pages, size_t bytes, Content content) const;

    [[nodiscard]] uint64_t size_bytes() const { return size_bytes_; }

private:
    uint64_t size_bytes_ = 0;
};

}  // namespace keel::runtime
