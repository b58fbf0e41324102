// The kernel interrupts one thread each time that it has run for a period, and leaves its registers
// and the top of its stack in a ring. The thread gets no signal.
//
// A ring belongs to a thread that is seen to run, and not to a core. So locked memory does not grow
// with the machine, and a fork inherits nothing.
#pragma once

#include <linux/perf_event.h>

#include <functional>

#include "unwinder.hpp"

namespace keel::sampler {

class PerfRing {
public:
    /// With `wakes`, the descriptor becomes readable at each sample. Throws std::system_error.
    PerfRing(uint32_t tid, uint64_t period_ns, bool wakes);
    ~PerfRing();
    PerfRing(const PerfRing&) = delete;
    PerfRing& operator=(const PerfRing&) = delete;

    [[nodiscard]] int descriptor() const { return descriptor_; }
    /// Only a privileged user may sample a thread while it is in the kernel.
    [[nodiscard]] bool sees_kernel() const { return sees_kernel_; }
    [[nodiscard]] bool has_records() const;
    /// Tells `space` of new mappings. Returns how many samples the kernel had no room for.
    uint64_t drain(AddressSpace& space, const std::function<void(const Snapshot&)>& visit);

private:
    void copy_out(uint64_t position, size_t bytes, std::string& out) const;

    int descriptor_ = -1;
    bool sees_kernel_;
    perf_event_mmap_page* header_ = nullptr;
    size_t data_bytes_ = 0;
};

}  // namespace keel::sampler
