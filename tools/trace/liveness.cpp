#include "liveness.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "pool.hpp"

namespace keel::trace {
namespace {

namespace fs = std::filesystem;

/// Nothing if that cannot be found out. NFS tests this lock only through a descriptor for writing.
std::optional<bool> is_locked(const fs::path& pool) {
    for (const int access : {O_RDONLY, O_RDWR}) {
        const int fd = open(pool.c_str(), access | O_CLOEXEC | O_NONBLOCK);
        if (fd < 0) break;
        const auto refusal = [fd] { return flock(fd, LOCK_EX | LOCK_NB) == 0 ? 0 : errno; };
        // The writer holds its lock for good; another reader holds one for a moment only.
        int error = refusal();
        if (error == EWOULDBLOCK && usleep(1000) == 0) error = refusal();
        close(fd);
        if (error == 0 || error == EWOULDBLOCK) return error != 0;
    }
    return {};
}

bool mapping_keeps_lock(const fs::path& pool) {
    struct statfs disk{};
    return statfs(pool.c_str(), &disk) == 0 && disk.f_type != OVERLAYFS_SUPER_MAGIC;
}

bool shares_pids_with(const format::OriginMeta& origin) {
    struct stat own{};
    std::error_code ignored;
    return stat("/proc/self/ns/pid", &own) == 0 && own.st_ino == origin.pid_namespace &&
           fs::read_symlink("/proc/self", ignored) == std::to_string(getpid());
}

/// Nothing if the process is there but may not be looked into. The pid alone would not do, since it
/// outlives an exec and is used again. The main thread may have ended before the others.
std::optional<bool> has_mapped(pid_t pid, const fs::path& pool) {
    if (kill(pid, 0) != 0 && errno == ESRCH) return false;
    const std::string name = pool.filename();
    std::error_code error;
    for (fs::directory_iterator thread("/proc/" + std::to_string(pid) + "/task", error), end;
         !error && thread != end; thread.increment(error)) {
        std::ifstream maps(thread->path() / "maps");
        if (!maps && errno != ENOENT && errno != ESRCH) return {};
        bool has_memory = false;
        for (std::string line; std::getline(maps, line); has_memory = true)
            if (line.find(name) != std::string::npos) return true;
        // A list that was cut short by its thread's end proves nothing.
        if (has_memory && std::ifstream(thread->path() / "maps").get() != EOF) return false;
    }
    return error ? std::optional<bool>() : false;
}

/// The writer stores the time in its pool four times a second.
bool heart_beats(const fs::path& pool) {
    constexpr uint64_t patience_ns = 1'000'000'000;
    const auto last_beat = [&] {
        return read_pool_header(pool).value_or(format::PoolHeader()).alive_ns;
    };
    const auto now_ns = [] {
        timespec now{};
        clock_gettime(CLOCK_BOOTTIME, &now);
        return static_cast<uint64_t>(now.tv_sec) * 1'000'000'000 +
               static_cast<uint64_t>(now.tv_nsec);
    };
    for (const uint64_t first = last_beat(); now_ns() - first < patience_ns; usleep(20'000))
        if (last_beat() != first) return true;
    return false;
}

}  // namespace

bool ran_here(const format::ProcessMeta& process) {
    static const std::string boot_id = [] {
        std::ifstream file("/proc/sys/kernel/random/boot_id");
        return std::string(std::istreambuf_iterator<char>(file), {});
    }();
    return process.boot_id == boot_id || process.boot_id.empty();
}

Liveness liveness_of(const fs::path& pool, const format::ProcessMeta& process,
                     const format::OriginMeta& origin) {
    const std::optional<bool> locked = is_locked(pool);
    if (locked == true) return Liveness::running;
    if (!ran_here(process)) return Liveness::unproven;
    if (process.pid - 1 < INT32_MAX && shares_pids_with(origin))
        if (const std::optional<bool> mapped = has_mapped(static_cast<pid_t>(process.pid), pool))
            return *mapped ? Liveness::running : Liveness::ended;
    if (heart_beats(pool)) return Liveness::running;
    return locked == false && mapping_keeps_lock(pool) ? Liveness::ended : Liveness::unproven;
}

}  // namespace keel::trace
