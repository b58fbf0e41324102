// Where the simulator meets the program: the functions of libc and libdrm that reach the driver.
// Only absolute paths are redirected.
#undef _FORTIFY_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "kfd.hpp"

#pragma GCC visibility push(default)
#include <amdgpu.h>
#pragma GCC visibility pop

#define EXPORT extern "C" __attribute__((visibility("default")))
#define NEXT(name) const auto next = reinterpret_cast<decltype(&(name))>(libc().name)
#define LAST_ARGUMENT(type, name, previous) \
    va_list list;                           \
    va_start(list, previous);               \
    const auto name = va_arg(list, type);   \
    va_end(list)

namespace keel::gpusim {
namespace {

/// The functions that ours hide.
struct Libc {
    void* open = dlsym(RTLD_NEXT, "open");
    void* openat = dlsym(RTLD_NEXT, "openat");
    void* fopen = dlsym(RTLD_NEXT, "fopen");
    void* read = dlsym(RTLD_NEXT, "read");
    void* opendir = dlsym(RTLD_NEXT, "opendir");
};

const Libc& libc() {
    static const Libc functions;
    return functions;
}

/// Before the program runs, since dlsym clears its dlerror.
[[gnu::constructor]] void find_libc() { libc(); }

int fail(int error) {
    errno = error;
    return -1;
}

/// Hands out descriptors of empty files and knows them again by their permissions and size, which
/// survives close, dup and the reuse of numbers.
struct FakeFile {
    off_t tag;
    std::atomic<bool> ever_opened = false;

    int open() {
        ever_opened = true;
        const int fd = memfd_create("keel-gpusim", MFD_CLOEXEC);
        if (fd >= 0 && (ftruncate(fd, tag) != 0 || fchmod(fd, S_ISVTX) != 0)) abort();
        return fd;
    }
    [[nodiscard]] bool owns(int fd) const {
        struct stat status{};
        return ever_opened && fd >= 0 && fstat(fd, &status) == 0 &&
               status.st_mode == (S_IFREG | S_ISVTX) && status.st_size == tag;
    }
};
constinit FakeFile device{.tag = 0};
constinit FakeFile denied_file{.tag = 1};

/// What follows `prefix` in `path`, or null.
const char* after(const char* path, std::string_view prefix) {
    return path != nullptr && std::string_view(path).starts_with(prefix) ? path + prefix.size()
                                                                         : nullptr;
}

int render_error(uint64_t minor) {
    for (const Node& node : nodes())
        if (node.gpu_id != 0 && node.properties.get("drm_render_minor") == minor)
            return render_node_error(node);
    return ENOENT;
}

/// Every GPU's power_dpm_force_performance_level.
int open_power_level() {
    const std::string text = settings().power_level + "\n";
    const int fd = memfd_create("keel-gpusim", MFD_CLOEXEC);
    if (fd >= 0 && pwrite(fd, text.data(), text.size(), 0) < 0) abort();
    return fd;
}

/// A path as the simulator resolves it. Other paths cost no allocation.
class Path {
public:
    explicit Path(const char* path) : path_(path) {
        if (const char* minor = after(path, "/dev/dri/renderD")) {
            become_device(render_error(strtoul(minor, nullptr, 10)));
        } else if (const char* rest = after(path, "/dev/kfd"); rest != nullptr && *rest == '\0') {
            become_device(0);
            is_kfd_ = true;
        }
        for (const char* root :
             {"/sys/devices/virtual/kfd/kfd/topology", "/sys/class/kfd/kfd/topology"})
            if (const char* rest = after(path, root)) become_topology(rest);
        if (const char* minor = after(path, "/sys/class/drm/renderD"))
            is_power_level_ =
                std::string_view(minor).ends_with("/device/power_dpm_force_performance_level") &&
                render_error(strtoul(minor, nullptr, 10)) != ENOENT;
        // The driver has a folder for each process that has opened it.
        if (const char* pid = after(path, "/sys/class/kfd/kfd/proc/"))
            path_ = device.ever_opened && atoi(pid) == getpid() ? "/proc/self" : "";
        if (const char* rest = after(path, numa_nodes)) borrow_numa_node(rest);
    }

    /// What to ask the real system about.
    [[nodiscard]] const char* real() const { return path_; }
    [[nodiscard]] bool is_denied() const { return is_denied_; }
    [[nodiscard]] bool is_power_level() const { return is_power_level_; }
    /// The error of every attempt to open this device, or 0.
    [[nodiscard]] int refusal() const {
        if (!is_kfd_) return device_error_;
        for (const Failure& failure : settings().failures)
            if (failure.request == open_request && failure.first_call <= 1) return failure.error;
        return 0;
    }

    template <class Open>
    int open(Open open_real) const {
        if (is_power_level_) return open_power_level();
        if (!is_device_) return is_denied_ ? denied_file.open() : open_real(path_);
        const int error = is_kfd_ ? requested_failure(open_request) : device_error_;
        return error != 0 ? fail(error) : device.open();
    }

private:
    void become_device(int error) {
        is_device_ = true;
        device_error_ = error;
        path_ = error == ENOENT ? "" : "/dev/null";
    }

    void become_topology(const char* rest) {
        moved_ = settings().topology + rest;
        path_ = moved_.c_str();
        const char* node = after(rest, "/nodes/");
        if (node == nullptr || std::ranges::count(settings().denied_nodes, atoi(node)) == 0) return;
        struct stat status{};
        is_denied_ = fstatat(AT_FDCWD, path_, &status, 0) == 0 && S_ISREG(status.st_mode);
    }

    /// The runtime reads a CPU node's caches here, and the host may have fewer than the topology.
    void borrow_numa_node(const char* number) {
        char* rest = nullptr;
        const uint64_t node = strtoul(number, &rest, 10);
        const std::string folder = numa_nodes + std::to_string(node);
        if (node >= nodes().size() || nodes()[node].gpu_id != 0 ||
            faccessat(AT_FDCWD, folder.c_str(), F_OK, 0) == 0)
            return;
        moved_ = std::string(numa_nodes) + "0" + rest;
        path_ = moved_.c_str();
    }

    static constexpr char numa_nodes[] = "/sys/devices/system/node/node";
    const char* path_;
    std::string moved_;
    int device_error_ = 0;
    bool is_device_ = false;
    bool is_kfd_ = false;
    bool is_power_level_ = false;
    bool is_denied_ = false;  ///< it opens, but reading it fails
};

}  // namespace
}  // namespace keel::gpusim

using namespace keel::gpusim;

EXPORT int open(const char* path, int flags, ...) {
    NEXT(open);
    LAST_ARGUMENT(int, mode, flags);
    return Path(path).open([&](const char* real) { return next(real, flags, mode); });
}
EXPORT int open64(const char*, int, ...) __attribute__((alias("open")));

EXPORT int openat(int folder, const char* path, int flags, ...) {
    NEXT(openat);
    LAST_ARGUMENT(int, mode, flags);
    return Path(path).open([&](const char* real) { return next(folder, real, flags, mode); });
}
EXPORT int openat64(int, const char*, int, ...) __attribute__((alias("openat")));

EXPORT FILE* fopen(const char* path, const char* mode) {
    NEXT(fopen);
    const Path resolved(path);
    if (resolved.is_power_level()) return fdopen(open_power_level(), mode);
    if (!resolved.is_denied()) return next(resolved.real(), mode);
    return fopencookie(nullptr, mode,
                       {.read = [](void*, char*, size_t) -> ssize_t { return fail(EPERM); }});
}
EXPORT FILE* fopen64(const char*, const char*) __attribute__((alias("fopen")));

EXPORT ssize_t read(int fd, void* buffer, size_t bytes) {
    NEXT(read);
    return denied_file.owns(fd) ? fail(EPERM) : next(fd, buffer, bytes);
}

EXPORT DIR* opendir(const char* path) {
    NEXT(opendir);
    return next(Path(path).real());
}

EXPORT int stat(const char* path, struct stat* status) noexcept {
    return fstatat(AT_FDCWD, Path(path).real(), status, 0);
}
/// What `stat` is in a library that was built for a glibc before 2.33, as conda-forge's libstdc++
/// is.
EXPORT int __xstat(int /*version*/, const char* path, struct stat* status) noexcept {
    return fstatat(AT_FDCWD, Path(path).real(), status, 0);
}
EXPORT int stat64(const char* path, struct stat64* status) noexcept {
    return fstatat64(AT_FDCWD, Path(path).real(), status, 0);
}

EXPORT int access(const char* path, int mode) noexcept {
    const Path resolved(path);
    if (const int error = resolved.refusal(); error != 0 && mode != F_OK) return fail(error);
    return faccessat(AT_FDCWD, resolved.real(), mode, 0);
}

EXPORT int ioctl(int fd, unsigned long request, ...) noexcept {
    LAST_ARGUMENT(void*, arguments, request);
    if (_IOC_TYPE(request) != AMDKFD_IOCTL_BASE || !device.owns(fd))
        return static_cast<int>(syscall(SYS_ioctl, fd, request, arguments));
    const int callers_errno = errno;  // a system call that succeeds leaves it alone
    const int result = kfd_ioctl(_IOC_NR(request), arguments);
    errno = callers_errno;
    return result < 0 ? fail(-result) : 0;
}

// VRAM, GTT, doorbells and registers all become plain memory. The runtime maps VRAM that the host
// may not touch as PROT_NONE, but the engines are host threads, so it has to stay writable.
EXPORT void* mmap(void* address, size_t bytes, int protection, int flags, int fd,
                  off_t offset) noexcept {
    if ((flags & MAP_ANONYMOUS) != 0 || !device.owns(fd))
        return at<void>(syscall(SYS_mmap, address, bytes, protection, flags, fd, offset));
    void* memory = mmap(address, bytes, PROT_READ | PROT_WRITE,
                        (flags & MAP_FIXED) | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory != MAP_FAILED) prefer_huge_pages(memory, bytes);
    return memory;
}
EXPORT void* mmap64(void*, size_t, int, int, int, off64_t) noexcept __attribute__((alias("mmap")));

EXPORT int drmOpenRender(int minor) {
    const int error = render_error(minor);
    return error != 0 ? fail(error) : device.open();
}
EXPORT int drmClose(int fd) { return close(fd); }

// A device handle is just a descriptor.
int amdgpu_device_initialize(int /*fd*/, uint32_t* major, uint32_t* minor,
                             amdgpu_device_handle* handle) {
    *major = 3;
    *minor = 49;
    *handle = at<amdgpu_device>(device.open());
    return 0;
}
int amdgpu_device_get_fd(amdgpu_device_handle handle) {
    return static_cast<int>(reinterpret_cast<intptr_t>(handle));
}
int amdgpu_device_deinitialize(amdgpu_device_handle handle) {
    return close(amdgpu_device_get_fd(handle));
}
const char* amdgpu_get_marketing_name(amdgpu_device_handle /*handle*/) { return "Simulated GPU"; }

int amdgpu_query_gpu_info(amdgpu_device_handle /*handle*/, amdgpu_gpu_info* info) {
    constexpr uint32_t gfx9_family = 141;
    *info = {};
    info->family_id = gfx9_family;
    info->gpu_counter_freq = settings().clock_hz / 1000;
    return 0;
}
