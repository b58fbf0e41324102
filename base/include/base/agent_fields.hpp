// The numbers of an agent's record, by name. One table drives reading them from the kernel's
// files, recording them in a trace and printing them.
#pragma once

#include <keel/ext/agents.h>

#include <cstdio>
#include <string>

namespace keel::base {

inline constexpr uint64_t heap_system = 0;
inline constexpr uint64_t heap_public = 1;
inline constexpr uint64_t heap_private = 2;

inline constexpr keel_enumerator agent_types[] = {
    {KEEL_AGENT_CPU, "CPU"}, {KEEL_AGENT_GPU, "GPU"}, {}};
inline constexpr keel_enumerator runtimes[] = {
    {KEEL_RUNTIME_HSA, "hsa"},       {KEEL_RUNTIME_HIP, "hip"},
    {KEEL_RUNTIME_RCCL, "rccl"},     {KEEL_RUNTIME_ROCDECODE, "rocdecode"},
    {KEEL_RUNTIME_OPENCL, "opencl"}, {}};
inline constexpr keel_enumerator heap_types[] = {{heap_system, "system"},
                                                 {heap_public, "frame_buffer_public"},
                                                 {heap_private, "frame_buffer_private"},
                                                 {3, "gds"},
                                                 {4, "lds"},
                                                 {5, "scratch"},
                                                 {6, "device_svm"},
                                                 {7, "mmio_remap"},
                                                 {}};
inline constexpr keel_enumerator bank_flags[] = {{1, "hot_pluggable"}, {2, "non_volatile"}, {}};
inline constexpr keel_enumerator cache_types[] = {
    {1, "data"}, {2, "instruction"}, {4, "cpu"}, {8, "gpu"}, {}};
inline constexpr keel_enumerator link_types[] = {
    {0, "undefined"}, {1, "HyperTransport"}, {2, "PCIe"},       {3, "AMBA"},   {4, "MIPI"},
    {5, "QPI"},       {8, "RapidIO"},        {9, "InfiniBand"}, {11, "XGMI"},  {12, "XGOP"},
    {13, "Gen-Z"},    {14, "Ethernet RDMA"}, {15, "RDMA"},      {16, "other"}, {}};
inline constexpr keel_enumerator link_flags[] = {
    {1, "override"},         {2, "non_coherent"},         {4, "no_atomics_32bit"},
    {8, "no_atomics_64bit"}, {16, "no_peer_to_peer_dma"}, {}};
/// The single bits of HSA_CAPABILITY that bear on a compute program.
inline constexpr keel_enumerator capabilities[] = {{1 << 0, "hot_pluggable"},
                                                   {1 << 1, "hsa_mmu"},
                                                   {1 << 2, "shared_with_graphics"},
                                                   {1 << 7, "watch_points"},
                                                   {1 << 15, "debug_trap"},
                                                   {1 << 18, "precise_memory_operations"},
                                                   {1 << 20, "memory_ecc"},
                                                   {1 << 21, "ras_events"},
                                                   {1 << 26, "sram_ecc"},
                                                   {1 << 27, "svm"},
                                                   {1 << 28, "coherent_host_access"},
                                                   {}};

/// `name` is also the key in the kernel's "properties" file, for those that it has.
template <class Record>
struct Number {
    const char* name;
    uint64_t Record::* member;
    const char* unit = nullptr;
    keel_role role = KEEL_ROLE_PLAIN;
    const keel_enumerator* names = nullptr;
};

#define KEEL_NUMBER(member, ...) {#member, &KEEL_RECORD::member, __VA_ARGS__}

#define KEEL_RECORD keel_agent
inline constexpr Number<keel_agent> agent_numbers[] = {
    KEEL_NUMBER(node_id),
    KEEL_NUMBER(logical_node_id),
    KEEL_NUMBER(logical_node_type_id),
    KEEL_NUMBER(gpu_id),
    KEEL_NUMBER(hsa_device),
    KEEL_NUMBER(hip_device),
    KEEL_NUMBER(opencl_device),
    KEEL_NUMBER(cpu_cores_count),
    KEEL_NUMBER(cpu_core_id_base),
    KEEL_NUMBER(simd_count),
    KEEL_NUMBER(simd_id_base),
    KEEL_NUMBER(cu_count),
    KEEL_NUMBER(num_xcc),
    KEEL_NUMBER(num_shader_banks),
    KEEL_NUMBER(array_count),
    KEEL_NUMBER(simd_arrays_per_engine),
    KEEL_NUMBER(cu_per_simd_array),
    KEEL_NUMBER(cu_per_engine),
    KEEL_NUMBER(simd_per_cu),
    KEEL_NUMBER(wave_front_size),
    KEEL_NUMBER(max_waves_per_simd),
    KEEL_NUMBER(max_waves_per_cu),
    KEEL_NUMBER(max_slots_scratch_cu),
    KEEL_NUMBER(lds_size_in_kb, "KiB"),
    KEEL_NUMBER(gds_size_in_kb, "KiB"),
    KEEL_NUMBER(num_gws),
    KEEL_NUMBER(workgroup_max_size),
    KEEL_NUMBER(grid_max_size),
    KEEL_NUMBER(gfx_target_version),
    KEEL_NUMBER(vendor_id),
    KEEL_NUMBER(device_id),
    KEEL_NUMBER(family_id),
    KEEL_NUMBER(domain),
    KEEL_NUMBER(location_id),
    KEEL_NUMBER(drm_render_minor),
    KEEL_NUMBER(hive_id),
    KEEL_NUMBER(num_sdma_engines),
    KEEL_NUMBER(num_sdma_xgmi_engines),
    KEEL_NUMBER(num_sdma_queues_per_engine),
    KEEL_NUMBER(num_cp_queues),
    KEEL_NUMBER(max_engine_clk_ccompute, "MHz"),
    KEEL_NUMBER(max_engine_clk_fcompute, "MHz"),
    KEEL_NUMBER(fw_version),
    KEEL_NUMBER(sdma_fw_version),
    KEEL_NUMBER(capability, nullptr, KEEL_ROLE_FLAGS, capabilities),
    KEEL_NUMBER(local_mem_size, "bytes"),
};
#undef KEEL_RECORD

#define KEEL_RECORD keel_agent_mem_bank
inline constexpr Number<keel_agent_mem_bank> bank_numbers[] = {
    KEEL_NUMBER(heap_type, nullptr, KEEL_ROLE_ENUM, heap_types),
    KEEL_NUMBER(flags, nullptr, KEEL_ROLE_FLAGS, bank_flags),
    KEEL_NUMBER(width, "bits"),
    KEEL_NUMBER(mem_clk_max, "MHz"),
    KEEL_NUMBER(size_in_bytes, "bytes"),
};
#undef KEEL_RECORD

#define KEEL_RECORD keel_agent_cache
inline constexpr Number<keel_agent_cache> cache_numbers[] = {
    KEEL_NUMBER(processor_id_low),
    KEEL_NUMBER(size, "KiB"),
    KEEL_NUMBER(level),
    KEEL_NUMBER(cache_line_size, "bytes"),
    KEEL_NUMBER(cache_lines_per_tag),
    KEEL_NUMBER(association),
    KEEL_NUMBER(latency, "ns"),
    KEEL_NUMBER(type, nullptr, KEEL_ROLE_FLAGS, cache_types),
};
#undef KEEL_RECORD

#define KEEL_RECORD keel_agent_link
inline constexpr Number<keel_agent_link> link_numbers[] = {
    KEEL_NUMBER(type, nullptr, KEEL_ROLE_ENUM, link_types),
    KEEL_NUMBER(version_major),
    KEEL_NUMBER(version_minor),
    KEEL_NUMBER(node_from),
    KEEL_NUMBER(node_to),
    KEEL_NUMBER(weight),
    KEEL_NUMBER(min_latency, "ns"),
    KEEL_NUMBER(max_latency, "ns"),
    KEEL_NUMBER(min_bandwidth, "MB/s"),
    KEEL_NUMBER(max_bandwidth, "MB/s"),
    KEEL_NUMBER(recommended_transfer_size, "bytes"),
    KEEL_NUMBER(flags, nullptr, KEEL_ROLE_FLAGS, link_flags),
};
#undef KEEL_RECORD
#undef KEEL_NUMBER

struct AgentText {
    const char* name;
    const char* keel_agent::* member;
};

inline constexpr AgentText agent_texts[] = {
    {"name", &keel_agent::name},
    {"vendor_name", &keel_agent::vendor_name},
    {"product_name", &keel_agent::product_name},
    {"model_name", &keel_agent::model_name},
    {"uuid", &keel_agent::uuid},
};

/// "0000:63:00.0". A partition's number stands in the place of the function.
inline std::string pci_address(uint64_t domain, uint64_t location_id) {
    const auto location = static_cast<unsigned>(location_id);
    char text[32];
    std::snprintf(text, sizeof text, "%04x:%02x:%02x.%x", static_cast<unsigned>(domain),
                  location >> 8 & 0xff, location >> 3 & 0x1f, location & 7);
    return domain == KEEL_NONE ? text + 9 : text;
}

}  // namespace keel::base
