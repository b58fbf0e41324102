// Files, as a guest in a program that owns the descriptor table.
#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include <cstdint>
#include <span>
#include <string>

namespace keel::runtime {

/// The start of a file, or "" if it cannot be read.
std::string read_small_file(const std::string& path);

/// Whether a file may grow to this size. Going past RLIMIT_FSIZE would kill the program.
bool within_file_size_limit(uint64_t bytes);

/// A new file that only grows. The Clerk's thread may be a new one, or share the program's table,
/// so the descriptor is numbered out of the way, checked before each use, and reopened.
/// Not thread-safe.
class AppendFile {
public:
    /// Throws std::system_error.
    explicit AppendFile(std::string path);

    /// Returns 0, or an errno after which the file is as it was. Consumes `parts`.
    int append(std::span<iovec> parts);
    /// Whether the file is no longer in any directory.
    [[nodiscard]] bool deleted() const;
    [[nodiscard]] const std::string& path() const { return path_; }

private:
    int open_and_write(int flags, std::span<iovec> parts);
    // For the Clerk's thread.
    int write(std::span<iovec> parts);
    bool open(int flags);
    [[nodiscard]] bool still_ours() const;

    std::string path_;
    long fd_ = -1;
    dev_t device_ = 0;
    ino_t inode_ = 0;
    uint64_t size_bytes_ = 0;
};

}  // namespace keel::runtime
