// What the plugin needs of the HSA runtime in both its parts: packets, and calls that may fail.
#pragma once

#include <hsa/hsa_ven_amd_aqlprofile.h>

#include <stdexcept>
#include <string>
#include <support/hsa_tables.hpp>

namespace keel::pal {

namespace hsa = support::hsa;

union Packet {
    hsa_ext_amd_aql_pm4_packet_t pm4;
    hsa_barrier_and_packet_t barrier;
};
static_assert(sizeof(Packet) == 64);

/// A packet with this header starts only when all before it in its queue have ended.
constexpr uint16_t ordered_header(hsa_packet_type_t type) {
    return static_cast<uint16_t>(type << HSA_PACKET_HEADER_TYPE | 1 << HSA_PACKET_HEADER_BARRIER);
}

inline void check(hsa_status_t status, const char* function) {
    if (status != HSA_STATUS_SUCCESS)
        throw std::runtime_error(std::string(function) + " failed with status " +
                                 std::to_string(status));
}

}  // namespace keel::pal
