// The AQL packets that the service tells apart, and those that it makes.
#pragma once

#include <hsa/hsa.h>
#include <keel/ext/hsa_queues.h>

#include <algorithm>
#include <bit>
#include <optional>

namespace keel::hsa_queues {

/// Every kind of packet has its header and its completion signal where a kernel's are.
using Packet = hsa_kernel_dispatch_packet_t;

inline constexpr uint16_t barrier_bit = 1 << HSA_PACKET_HEADER_BARRIER;

/// The byte after the header of a vendor packet.
enum VendorFormat { pm4_buffer = 1, barrier_value = 2, extended_kernel = 3, marker = 0xfe };

inline uint32_t type_of(const Packet& packet) {
    constexpr uint32_t type_mask = (1 << HSA_PACKET_HEADER_WIDTH_TYPE) - 1;
    return packet.header & type_mask;
}

inline bool is_vendor(const Packet& packet, VendorFormat format) {
    return type_of(packet) == HSA_PACKET_TYPE_VENDOR_SPECIFIC &&
           static_cast<uint8_t>(packet.setup) == format;
}

inline bool is_kernel(const Packet& packet) {
    return type_of(packet) == HSA_PACKET_TYPE_KERNEL_DISPATCH || is_vendor(packet, extended_kernel);
}

inline std::optional<keel_hsa_packet_kind> kind_of(const Packet& packet) {
    if (is_kernel(packet)) return KEEL_HSA_KERNEL;
    if (type_of(packet) == HSA_PACKET_TYPE_BARRIER_AND) return KEEL_HSA_BARRIER_AND;
    if (type_of(packet) == HSA_PACKET_TYPE_BARRIER_OR) return KEEL_HSA_BARRIER_OR;
    if (is_vendor(packet, barrier_value)) return KEEL_HSA_BARRIER_VALUE;
    return {};
}

/// hsa_amd_ext_kernel_dispatch_packet_t, which is newer than the headers of ROCm 7.0. It counts
/// clusters of workgroups where a plain packet has its grid.
struct ExtendedKernel {
    uint16_t header;
    uint8_t format;
    uint8_t setup;
    uint16_t as_in_a_plain_packet[4];
    uint32_t clusters_x;
    uint16_t clusters_y;
    uint16_t clusters_z;
    uint8_t workgroups_per_cluster[3];
    uint8_t hint;
    uint64_t rest[5];
};

/// The plain packet that launches the same kernel on the same grid.
inline Packet plain_kernel(Packet packet) {
    const auto extended = std::bit_cast<ExtendedKernel>(packet);
    const auto items = [&](uint64_t clusters, int axis, uint64_t workgroup) {
        return static_cast<uint32_t>(std::min<uint64_t>(
            clusters * extended.workgroups_per_cluster[axis] * workgroup, UINT32_MAX));
    };
    packet.header |= HSA_PACKET_TYPE_KERNEL_DISPATCH;
    packet.setup = extended.setup;
    packet.grid_size_x = items(extended.clusters_x, 0, packet.workgroup_size_x);
    packet.grid_size_y = items(extended.clusters_y, 1, packet.workgroup_size_y);
    packet.grid_size_z = items(extended.clusters_z, 2, packet.workgroup_size_z);
    packet.reserved2 = 0;
    return packet;
}

/// Completes after the packets before it, with their writes visible to the host.
inline Packet closing_barrier(hsa_signal_t done) {
    return {.header = HSA_PACKET_TYPE_BARRIER_AND | barrier_bit |
                      HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE,
            .completion_signal = done};
}

}  // namespace keel::hsa_queues
