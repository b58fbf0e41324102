// What a kernel does in place of running: a stand-in's work on the host, and the time it takes.
#pragma once

#include <hsa/hsa.h>

#include "queue.hpp"

namespace keel::gpusim {

inline uint64_t work_items(const hsa_kernel_dispatch_packet_t& packet) {
    return uint64_t{packet.grid_size_x} * packet.grid_size_y * packet.grid_size_z;
}

/// Has the kernel's effects at once, adds it to the truth file, and returns its end.
uint64_t run_kernel(const Queue& queue, const hsa_kernel_dispatch_packet_t& packet,
                    uint64_t begin_ns);

}  // namespace keel::gpusim
