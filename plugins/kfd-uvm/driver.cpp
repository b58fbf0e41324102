#include "driver.hpp"

#include <linux/capability.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <array>

#include "line.hpp"

namespace keel::kfd {
namespace {

// KFD's stable ABI, restated: enterprise distributions ship a kfd_ioctl.h older than their driver.
struct VersionRequest {
    uint32_t major_version;
    uint32_t minor_version;
};
struct StreamRequest {
    uint32_t gpu_id;
    uint32_t fd;
};
constexpr unsigned long get_version = _IOR('K', 0x01, VersionRequest);
constexpr unsigned long smi_events = _IOWR('K', 0x1F, StreamRequest);
constexpr unsigned long set_xnack_mode = _IOWR('K', 0x21, int32_t);
constexpr uint32_t first_minor_with_paging = 10;

// Event N is bit N - 1.
constexpr uint64_t wanted_events = (uint64_t{1} << static_cast<int>(LineKind::unmap)) - 1;
constexpr uint64_t all_processes_bit = uint64_t{1} << 63;

void check(bool succeeded, const char* what) {
    if (!succeeded) throw std::system_error(errno, std::generic_category(), what);
}

/// The calling thread's.
class Capabilities {
public:
    Capabilities() { syscall(SYS_capget, &header_, sets_.data()); }

    [[nodiscard]] bool has_admin() const { return (sets_[0].effective & admin_bit) != 0; }
    void set_admin(bool effective) {
        sets_[0].effective = (sets_[0].effective & ~admin_bit) | (effective ? admin_bit : 0);
        syscall(SYS_capset, &header_, sets_.data());
    }

private:
    static constexpr uint32_t admin_bit = CAP_TO_MASK(CAP_SYS_ADMIN);
    __user_cap_header_struct header_{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets_{};
};

}  // namespace

bool may_read_all_processes() { return Capabilities().has_admin(); }

Driver::Driver() : device_(open("/dev/kfd", O_RDWR | O_CLOEXEC), "/dev/kfd") {
    VersionRequest request{};
    check(ioctl(device_.fd(), get_version, &request) == 0, "asking KFD for its version");
    major_ = request.major_version;
    minor_ = request.minor_version;
}

std::string Driver::version() const {
    return std::to_string(major_) + "." + std::to_string(minor_);
}

bool Driver::reports_paging() const { return major_ > 1 || minor_ >= first_minor_with_paging; }

bool Driver::try_enable_xnack() const {
    int32_t mode = 1;
    return ioctl(device_.fd(), set_xnack_mode, &mode) == 0 && mode > 0;
}

bool Driver::xnack_enabled() const {
    int32_t mode = -1;  // only asks
    return ioctl(device_.fd(), set_xnack_mode, &mode) == 0 && mode > 0;
}

Descriptor Driver::open_stream(uint32_t gpu_id, bool all_processes) const {
    // Recent drivers give an administrator every process's events, wanted or not, and in a
    // container their pids do not tell which are ours. The driver looks at the capability once,
    // here, so the thread sets it aside for this one call.
    Capabilities capabilities;
    const bool set_aside = !all_processes && capabilities.has_admin();
    if (set_aside) capabilities.set_admin(false);
    StreamRequest request{gpu_id, 0};
    const int result = ioctl(device_.fd(), smi_events, &request);
    const int error = errno;
    if (set_aside) capabilities.set_admin(true);
    errno = error;

    Descriptor stream(result == 0 ? static_cast<int>(request.fd) : -1, "opening its event stream");
    const uint64_t mask = wanted_events | (all_processes ? all_processes_bit : 0);
    check(write(stream.fd(), &mask, sizeof mask) == sizeof mask, "choosing its events");
    return stream;
}

}  // namespace keel::kfd
