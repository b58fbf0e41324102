#include "disk_margin.hpp"

#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "process.hpp"

namespace keel::runtime {
namespace {

template <class Place>
uint64_t room_by(long system_call, Place place, Content content,
                 uint64_t margin = trace_settings().keep_free_bytes) {
    const int program_errno = errno;
    struct statfs disk{};
    const bool known = syscall(system_call, place, &disk) == 0 && disk.f_blocks != 0;
    errno = program_errno;
    if (!known) return UINT64_MAX;

    const auto block_bytes = static_cast<uint64_t>(disk.f_frsize ? disk.f_frsize : disk.f_bsize);
    const uint64_t free_bytes = disk.f_bavail * block_bytes;
    if (margin == usual_keep_free_bytes) margin = std::min(margin, disk.f_blocks * block_bytes / 4);
    if (content == Content::essentials) margin /= 2;
    return free_bytes - std::min(free_bytes, margin);
}

}  // namespace

uint64_t room_on_disk(long fd, Content content) { return room_by(SYS_fstatfs, fd, content); }

uint64_t room_on_disk(const std::string& path, Content content) {
    return room_by(SYS_statfs, path.c_str(), content);
}

uint64_t room_for_records(const std::string& directory, uint64_t keep_free_bytes) {
    return room_by(SYS_statfs, directory.c_str(), Content::records, keep_free_bytes);
}

}  // namespace keel::runtime
