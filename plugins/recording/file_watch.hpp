// Tells, with one system call and no descriptor, whether a small file needs to be read again.
//
// A file is known by its inode, size and times. That alone could miss a change, because a new file
// may get the inode of an old one, and times are only as fine as the file system's clock. So a file
// is read when it is first seen, and once more when that clock has surely moved on; every later
// change then shows in its times. Only our own clock measures this, as a server's may differ.
#pragma once

#include <cstdint>
#include <string>

namespace keel::recording {

class FileWatch {
public:
    struct Version {
        uint64_t inode = 0;  ///< 0 if there is no such file
        uint64_t size_bytes = 0;
        uint64_t modified_ns = 0;
        uint64_t changed_ns = 0;

        bool operator==(const Version&) const = default;
    };

    static Version version_of(const std::string& path);

    /// Whether to read the file, which was at `version` just before `now_ns`.
    bool needs_reading(const Version& version, uint64_t now_ns);
    /// The read gave nothing, perhaps for want of a descriptor. It is tried again, but seldom.
    void read_failed(uint64_t now_ns);

private:
    static constexpr uint64_t never = UINT64_MAX;

    Version seen_;
    uint64_t next_read_ns_ = never;
};

}  // namespace keel::recording
