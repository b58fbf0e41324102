#include "pool_file.hpp"

#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace keel::runtime {
namespace {
constexpr size_t smallest_page_bytes = 4096;
}

char* PoolFile::extend(size_t bytes) {
    if (!within_file_size_limit(size_bytes_ + bytes)) return nullptr;
    // Mapped here and replaced there, so that a sanitizer, which sees no bare call, knows of it.
    void* memory = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return nullptr;
    madvise(memory, bytes, MADV_DONTFORK);
    const int error = use([&](long fd) {
        syscall(SYS_flock, fd, LOCK_SH);
        const bool mapped = syscall(SYS_ftruncate, fd, size_bytes_ + bytes) == 0 &&
                            syscall(SYS_mmap, memory, bytes, PROT_READ | PROT_WRITE,
                                    MAP_SHARED | MAP_FIXED, fd, size_bytes_) != -1;
        return mapped ? 0 : errno;
    });
    if (error != 0) {
        munmap(memory, bytes);
        return nullptr;
    }
    madvise(memory, bytes, MADV_DONTFORK);
    // With read-ahead or huge pages, one store could take megabytes of the disk.
    madvise(memory, bytes, MADV_RANDOM);
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    size_bytes_ += bytes;
    return static_cast<char*>(memory);
}

// The kernel makes the first store to each page, on behalf of a harmless system call. Where the
// program would get SIGBUS, that call fails with EFAULT.
bool PoolFile::reserve(char* pages, size_t bytes, Content content) const {
    if (room_on_disk(path(), content) < bytes) return false;
    const int program_errno = errno;
    bool reserved = true;
    for (size_t at = 0; reserved && at < bytes; at += smallest_page_bytes) {
        auto* last_word = reinterpret_cast<unsigned*>(pages + at + smallest_page_bytes) - 1;
        reserved = syscall(SYS_getcpu, last_word, nullptr, nullptr) == 0 || errno != EFAULT;
        if (reserved) *last_word = 0;
    }
    errno = program_errno;
    return reserved;
}

}  // namespace keel::runtime
