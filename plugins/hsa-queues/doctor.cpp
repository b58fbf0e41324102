#include "doctor.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <hsa/hsa.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <base/rocm_library.hpp>
#include <cerrno>
#include <climits>
#include <keel/keel.hpp>

namespace keel::hsa_queues {
namespace {

/// Laid out as both hsakmt's HsaVersionInfo and the driver's kfd_ioctl_get_version_args.
struct KfdVersion {
    uint32_t major;
    uint32_t minor;
};

template <class Function>
Function* symbol(void* library, const char* name) {
    return library != nullptr ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
}

class DoctorChecks {
public:
    explicit DoctorChecks(const keel_checkup* checkup) : checkup_(checkup) {}

    void driver() const {
        const int fd = open("/dev/kfd", O_RDWR | O_CLOEXEC);
        if (fd < 0) {
            const int error = errno;
            return report(KEEL_HEALTH_BROKEN, "/dev/kfd", strerror(error),
                          error == ENOENT ? "with an AMD GPU, load the amdgpu driver; give a "
                                            "container --device /dev/kfd --device /dev/dri"
                                          : "join the group that owns it (render or video) and log "
                                            "in again");
        }
        report(KEEL_HEALTH_OK, "/dev/kfd", "readable and writable");
        driver_version(fd);
        close(fd);
    }

    void runtime() const {
        void* library = base::open_rocm_library("libhsa-runtime64.so.1");
        auto* init = symbol<decltype(hsa_init)>(library, "hsa_init");
        if (init == nullptr)
            return report(KEEL_HEALTH_LIMITED, "HSA runtime", "libhsa-runtime64.so.1 was not found",
                          "install ROCm or set ROCM_PATH, unless the program brings its own");
        Dl_info info{};
        char path[PATH_MAX];
        dladdr(reinterpret_cast<void*>(init), &info);
        // The file's full name holds the version, which the API does not tell.
        const std::string file = realpath(info.dli_fname, path) != nullptr ? path : info.dli_fname;
        constexpr std::string_view before_version = ".so.";
        const size_t version = file.rfind(before_version);
        const std::string found =
            version == std::string::npos
                ? file
                : file.substr(version + before_version.size()) + " (" + file + ")";
        if (init() != HSA_STATUS_SUCCESS)
            return report(KEEL_HEALTH_BROKEN, "HSA runtime", found + " does not start",
                          "it needs /dev/kfd and each GPU's /dev/dri/renderD*; try rocminfo");
        symbol<decltype(hsa_shut_down)>(library, "hsa_shut_down")();
        report(KEEL_HEALTH_OK, "HSA runtime", found);
    }

    void tool_switch() const {
        if (tool_switch_is_off())
            report(KEEL_HEALTH_LIMITED, tool_switch_name, getenv(tool_switch_name),
                   "unset it, or the runtime skips Keel in programs such as PyTorch");
    }

private:
    void report(keel_health health, const char* subject, const std::string& found,
                const char* advice = nullptr) const {
        checkup_->report(checkup_, health, subject, found.c_str(), advice);
    }

    static bool ask_libhsakmt(KfdVersion& version) {
        void* library = base::open_rocm_library("libhsakmt.so.1");
        auto* open_kfd = symbol<int()>(library, "hsaKmtOpenKFD");
        if (open_kfd == nullptr || open_kfd() != 0) return false;
        const int status = symbol<int(KfdVersion*)>(library, "hsaKmtGetVersion")(&version);
        symbol<int()>(library, "hsaKmtCloseKFD")();
        return status == 0;
    }

    // ROCm 6 links libhsakmt into the runtime, and installs no shared copy.
    void driver_version(int kfd) const {
        constexpr auto get_version = _IOR('K', 0x01, KfdVersion);
        KfdVersion version{};
        const bool through_library = ask_libhsakmt(version);
        if (!through_library && ioctl(kfd, get_version, &version) != 0)
            return report(KEEL_HEALTH_BROKEN, "KFD version", strerror(errno),
                          "see dmesg for errors of the amdgpu driver");
        report(KEEL_HEALTH_OK, "KFD version",
               std::to_string(version.major) + "." + std::to_string(version.minor) +
                   (through_library ? " (from libhsakmt)" : ""));
    }

    const keel_checkup* checkup_;
};

}  // namespace

bool tool_switch_is_off() {
    const char* value = getenv(tool_switch_name);
    for (const char* off : {"0", "off", "false", "no", "n", "f"})
        if (value != nullptr && strcasecmp(value, off) == 0) return true;
    return false;
}

void check_machine(const keel_host* host, const keel_checkup* checkup) {
    guarded(host, [&] {
        const DoctorChecks examination(checkup);
        examination.driver();
        examination.runtime();
        examination.tool_switch();
    });
}

}  // namespace keel::hsa_queues
