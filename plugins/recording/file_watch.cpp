#include "file_watch.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

namespace keel::recording {
namespace {

constexpr uint64_t second_ns = 1'000'000'000;
/// Times with fractions of a second follow the kernel's tick, which is 10 ms at most on Linux.
constexpr uint64_t fine_clock_ns = 50'000'000;
/// Lustre and ext3 keep whole seconds, and FAT even ones.
constexpr uint64_t coarse_clock_ns = 2 * second_ns + fine_clock_ns;
constexpr uint64_t retry_ns = 2 * second_ns;

uint64_t ns_of(const auto& time) { return time.tv_sec * second_ns + time.tv_nsec; }

}  // namespace

FileWatch::Version FileWatch::version_of(const std::string& path) {
    // An NFS client answers a plain stat from its cache for up to a minute.
    struct statx fresh{};
    if (statx(AT_FDCWD, path.c_str(), AT_STATX_FORCE_SYNC | AT_SYMLINK_NOFOLLOW,
              STATX_INO | STATX_SIZE | STATX_MTIME | STATX_CTIME, &fresh) == 0)
        return {fresh.stx_ino, fresh.stx_size, ns_of(fresh.stx_mtime), ns_of(fresh.stx_ctime)};
    struct stat cached{};  // some containers refuse statx
    if (errno == ENOENT || lstat(path.c_str(), &cached) != 0) return {};
    return {cached.st_ino, static_cast<uint64_t>(cached.st_size), ns_of(cached.st_mtim),
            ns_of(cached.st_ctim)};
}

bool FileWatch::needs_reading(const Version& version, uint64_t now_ns) {
    if (version != seen_) {
        seen_ = version;
        const bool is_coarse = version.modified_ns % second_ns == 0;
        next_read_ns_ = now_ns + (is_coarse ? coarse_clock_ns : fine_clock_ns);
    } else if (now_ns >= next_read_ns_) {
        next_read_ns_ = never;
    } else {
        return false;
    }
    return version.inode != 0;
}

void FileWatch::read_failed(uint64_t now_ns) {
    if (next_read_ns_ == never) next_read_ns_ = now_ns + retry_ns;
}

}  // namespace keel::recording
