// The requests to /dev/kfd.
#pragma once

#include <cstdint>
#include <string>
#include <support/descriptor.hpp>

namespace keel::kfd {

using support::Descriptor;

/// A CPU's is 0, and an agent's is KEEL_NONE if it is not known.
constexpr bool is_gpu_id(uint64_t gpu_id) { return gpu_id != 0 && gpu_id <= UINT32_MAX; }

/// Whether this thread has the capability that the driver asks of a reader of all processes.
bool may_read_all_processes();

/// Functions throw std::system_error.
class Driver {
public:
    Driver();

    /// Of the driver's interface, such as "1.14".
    [[nodiscard]] std::string version() const;
    /// Older drivers only report VM faults, throttling and resets.
    [[nodiscard]] bool reports_paging() const;
    /// Asks for the mode in which GPUs retry faulting accesses, and says whether they all can.
    /// It changes how the process runs, so it is only for a process that runs nothing.
    [[nodiscard]] bool try_enable_xnack() const;
    /// This process's mode: the driver's default, until a runtime sets it.
    [[nodiscard]] bool xnack_enabled() const;

    /// A stream of the GPU's events. It does not need this object to stay.
    [[nodiscard]] Descriptor open_stream(uint32_t gpu_id, bool all_processes) const;

private:
    Descriptor device_;
    uint32_t major_ = 0;
    uint32_t minor_ = 0;
};

}  // namespace keel::kfd
