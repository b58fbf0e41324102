// Files, inside a program that owns the descriptor table. While the file thread runs, all
// of these are opened there, so they work even when the program has no descriptor to spare.
#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "disk_margin.hpp"

namespace keel::runtime {

/// The start of a file, or "" if it cannot be read.
std::string read_small_file(const std::string& path);
/// Opens a file with these flags added, and appends `text`. Returns 0 or an errno. A file that was
/// made with O_EXCL is removed again if the text does not fit.
int write_small_file(const std::string& path, int flags, const std::string& text);

/// Whether a file may grow to this size. Going past RLIMIT_FSIZE would kill the program.
bool within_file_size_limit(uint64_t bytes);

/// A new file that stays open, since a program may give up the right to open it, or change its
/// root. The file thread may be a new one, or share the program's table, so the descriptor is
/// numbered out of the way, checked before each use, and reopened. Not thread-safe.
class HeldFile {
public:
    /// Where the file thread shares the program's table, a forked child inherits what is open.
    enum class IfInherited { keep, close };

    /// Throws std::system_error.
    HeldFile(std::string path, IfInherited if_inherited);

    /// Has the file thread call `body`, which makes bare system calls only, with the descriptor.
    /// Returns its result, or the errno of opening the file.
    int use(const std::function<int(long fd)>& body) { return use(0, body); }
    /// Opens the file for a new file thread, ahead of need.
    void reopen();
    /// Whether the file is no longer in any directory.
    [[nodiscard]] bool deleted() const;
    [[nodiscard]] const std::string& path() const { return path_; }

private:
    int use(int flags, const std::function<int(long fd)>& body);
    // For the file thread.
    bool open(int flags);
    [[nodiscard]] bool still_ours() const;

    std::string path_;
    IfInherited if_inherited_;
    long fd_ = -1;
    dev_t device_ = 0;
    ino_t inode_ = 0;
};

/// A file that only grows, and stops at the disk's margin.
class AppendFile : public HeldFile {
public:
    /// What `append` returns in place of an errno when the disk has no more room for Keel.
    static constexpr int margin_reached = -1;

    AppendFile(std::string path, Content content)
        : HeldFile(std::move(path), IfInherited::keep), content_(content) {}

    /// Returns 0, or an error after which the file is as it was. Consumes `parts`.
    int append(std::span<iovec> parts);

private:
    bool take_room(long fd, uint64_t bytes);
    int write(long fd, std::span<iovec> parts);

    Content content_;
    uint64_t size_bytes_ = 0;
    uint64_t unchecked_bytes_ = 0;  ///< may be written before the disk is asked again
};

}  // namespace keel::runtime
