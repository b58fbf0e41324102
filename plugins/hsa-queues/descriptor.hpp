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
    constexpr uint32_t vgpr_granules_mask = 0x3f;  // in resources1
    constexpr uint32_t sgpr_granules_shift = 6;
    constexpr uint32_t sgpr_granules_mask = 0xf;
    constexpr uint32_t first_agpr_mask = 0x3f;  // in resources3
    constexpr uint32_t wave32_bit = 1 << 10;    // in properties

    // The registers in one granule.
    constexpr uint32_t plain_vgprs = 4;
    constexpr uint32_t wave32_vgprs = 8;
    constexpr uint32_t gfx125_vgprs = 16;
    constexpr uint32_t unified_vgprs = 8;  // where one file holds both VGPRs and AGPRs
    constexpr uint32_t plain_sgprs = 8;
    constexpr uint32_t gfx9_sgprs = 16;  // whose field counts half granules

    const uint32_t vgpr_granules = (descriptor.resources1 & vgpr_granules_mask) + 1;
    const uint32_t sgpr_field = descriptor.resources1 >> sgpr_granules_shift & sgpr_granules_mask;
    if (chip.starts_with("gfx1")) {  // every wave gets all of the scalar registers
        const bool wave32 = (descriptor.properties & wave32_bit) != 0;
        kernel.vgpr_count = vgpr_granules * (chip.starts_with("gfx125") ? gfx125_vgprs
                                             : wave32                   ? wave32_vgprs
                                                                        : plain_vgprs);
        return;
    }
    kernel.sgpr_count = chip.starts_with("gfx9") ? (sgpr_field / 2 + 1) * gfx9_sgprs
                                                 : (sgpr_field + 1) * plain_sgprs;
    if (chip == "gfx90a" || chip.starts_with("gfx94") || chip.starts_with("gfx95")) {
        kernel.vgpr_count = ((descriptor.resources3 & first_agpr_mask) + 1) * plain_vgprs;
        kernel.agpr_count =
            std::max(vgpr_granules * unified_vgprs, kernel.vgpr_count) - kernel.vgpr_count;
    } else {
        kernel.vgpr_count = vgpr_granules * plain_vgprs;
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
