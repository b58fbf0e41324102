// What a code object says of a kernel, beyond what the runtime will tell.
#pragma once

#include <keel/ext/hsa_queues.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <string_view>

namespace keel::hsa_queues {

/// As "Kernel Descriptor" in LLVM's AMDGPUUsage has it.
struct Descriptor {
    uint32_t segment_sizes[4];
    int64_t entry_offset;
    uint32_t reserved[5];
    uint32_t resources3;
    uint32_t resources1;
    uint32_t resources2;
    uint16_t properties;
};
static_assert(offsetof(Descriptor, resources3) == 44 && offsetof(Descriptor, properties) == 56);

/// A descriptor holds register counts as a number of granules, less one.
inline void count_registers(const Descriptor& descriptor, std::string_view chip,
                            keel_hsa_kernel& kernel) {
    const uint32_t vgpr_granules = (descriptor.resources1 & 63) + 1;
    const uint32_t sgpr_field = descriptor.resources1 >> 6 & 15;
    if (chip.starts_with("gfx1")) {  // every wave gets all of the scalar registers
        const bool wave32 = (descriptor.properties >> 10 & 1) != 0;
        kernel.vgpr_count = vgpr_granules * (chip.starts_with("gfx125") ? 16 : wave32 ? 8 : 4);
        return;
    }
    kernel.sgpr_count = chip.starts_with("gfx9") ? (sgpr_field / 2 + 1) * 16 : (sgpr_field + 1) * 8;
    if (chip == "gfx90a" || chip.starts_with("gfx94") || chip.starts_with("gfx95")) {
        kernel.vgpr_count = ((descriptor.resources3 & 63) + 1) * 4;  // one file holds both kinds
        kernel.agpr_count = std::max(vgpr_granules * 8, kernel.vgpr_count) - kernel.vgpr_count;
    } else {
        kernel.vgpr_count = vgpr_granules * 4;
        kernel.agpr_count = chip == "gfx908" ? kernel.vgpr_count : 0;
    }
}

/// `rest` is the code object from the kernel's symbol on. The runtime checks neither that a whole
/// descriptor is there nor that it is aligned.
inline void read_descriptor(std::string_view rest, std::string_view chip, keel_hsa_kernel& kernel) {
    Descriptor descriptor{};
    if (rest.size() < sizeof descriptor) return;
    std::memcpy(&descriptor, rest.data(), sizeof descriptor);
    kernel.entry_offset = descriptor.entry_offset;
    count_registers(descriptor, chip, kernel);
}

}  // namespace keel::hsa_queues
