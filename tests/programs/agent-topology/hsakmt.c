/* Prints what libhsakmt makes of the topology, as JSON with the keys of `keel agents`. */
#include <hsakmt.h>
#include <stdio.h>
#include <stdlib.h>

#define CALL(call) ((call) == HSAKMT_STATUS_SUCCESS ? (void)0 : exit(1))
#define PUT(key, value) printf("\"%s\": %llu, ", #key, (unsigned long long)(value))
#define FLAG(name, bit) printf("%s", (bit) ? #name " " : "")

static void print_banks(HSAuint32 node, HSAuint32 count) {
    HsaMemoryProperties* banks = calloc(count, sizeof *banks);
    CALL(hsaKmtGetNodeMemoryProperties(node, count, banks));
    printf("\"mem_banks\": [");
    /* The library adds heaps of its own, for LDS, scratch and the like, after the kernel's. */
    for (HSAuint32 i = 0; i < count && banks[i].HeapType <= HSA_HEAPTYPE_FRAME_BUFFER_PRIVATE &&
                          banks[i].SizeInBytes != 0;
         ++i) {
        printf(i > 0 ? ", {" : "{");
        PUT(heap_type, banks[i].HeapType);
        PUT(size_in_bytes, banks[i].SizeInBytes);
        PUT(width, banks[i].Width);
        PUT(mem_clk_max, banks[i].MemoryClockMax);
        printf("\"flags_names\": \"");
        FLAG(hot_pluggable, banks[i].Flags.ui32.HotPluggable);
        FLAG(non_volatile, banks[i].Flags.ui32.NonVolatile);
        printf("\"}");
    }
    printf("], ");
    free(banks);
}

static void print_caches(HSAuint32 node, HSAuint32 count) {
    HsaCacheProperties* caches = calloc(count, sizeof *caches);
    CALL(hsaKmtGetNodeCacheProperties(node, 0, count, caches));
    printf("\"caches\": [");
    for (HSAuint32 i = 0; i < count; ++i) {
        printf(i > 0 ? ", {" : "{");
        PUT(processor_id_low, caches[i].ProcessorIdLow);
        PUT(level, caches[i].CacheLevel);
        PUT(size, caches[i].CacheSize);
        PUT(cache_line_size, caches[i].CacheLineSize);
        PUT(cache_lines_per_tag, caches[i].CacheLinesPerTag);
        PUT(association, caches[i].CacheAssociativity);
        PUT(latency, caches[i].CacheLatency);
        printf("\"type_names\": \"");
        FLAG(data, caches[i].CacheType.ui32.Data);
        FLAG(instruction, caches[i].CacheType.ui32.Instruction);
        FLAG(cpu, caches[i].CacheType.ui32.CPU);
        FLAG(gpu, caches[i].CacheType.ui32.HSACU);
        printf("\"}");
    }
    printf("], ");
    free(caches);
}

static void print_links(HSAuint32 node, HSAuint32 count) {
    HsaIoLinkProperties* links = calloc(count, sizeof *links);
    CALL(hsaKmtGetNodeIoLinkProperties(node, count, links));
    printf("\"io_links\": [");
    for (HSAuint32 i = 0; i < count; ++i) {
        printf(i > 0 ? ", {" : "{");
        PUT(type, links[i].IoLinkType);
        PUT(version_major, links[i].VersionMajor);
        PUT(version_minor, links[i].VersionMinor);
        PUT(node_from, links[i].NodeFrom);
        PUT(node_to, links[i].NodeTo);
        PUT(weight, links[i].Weight);
        PUT(min_latency, links[i].MinimumLatency);
        PUT(max_latency, links[i].MaximumLatency);
        PUT(min_bandwidth, links[i].MinimumBandwidth);
        PUT(max_bandwidth, links[i].MaximumBandwidth);
        PUT(recommended_transfer_size, links[i].RecTransferSize);
        printf("\"flags_names\": \"");
        FLAG(override, links[i].Flags.ui32.Override);
        FLAG(non_coherent, links[i].Flags.ui32.NonCoherent);
        FLAG(no_atomics_32bit, links[i].Flags.ui32.NoAtomics32bit);
        FLAG(no_atomics_64bit, links[i].Flags.ui32.NoAtomics64bit);
        FLAG(no_peer_to_peer_dma, links[i].Flags.ui32.NoPeerToPeerDMA);
        printf("\"}");
    }
    printf("], ");
    free(links);
}

static void print_gpu(const HsaNodeProperties* gpu) {
    PUT(simd_id_base, gpu->FComputeIdLo);
    PUT(max_waves_per_simd, gpu->MaxWavesPerSIMD);
    PUT(lds_size_in_kb, gpu->LDSSizeInKB);
    PUT(gds_size_in_kb, gpu->GDSSizeInKB);
    PUT(num_gws, gpu->NumGws);
    PUT(wave_front_size, gpu->WaveFrontSize);
    /* NumShaderBanks is left to rocminfo: in ROCm 5.2 it counts arrays, and later engines. */
    PUT(simd_arrays_per_engine, gpu->NumArrays);
    PUT(cu_per_simd_array, gpu->NumCUPerArray);
    PUT(simd_per_cu, gpu->NumSIMDPerCU);
    PUT(max_slots_scratch_cu, gpu->MaxSlotsScratchCU);
    PUT(vendor_id, gpu->VendorId);
    PUT(device_id, gpu->DeviceId);
    PUT(location_id, gpu->LocationId);
    PUT(domain, gpu->Domain);
    PUT(drm_render_minor, gpu->DrmRenderMinor);
    PUT(hive_id, gpu->HiveID);
    PUT(num_sdma_engines, gpu->NumSdmaEngines);
    PUT(num_sdma_xgmi_engines, gpu->NumSdmaXgmiEngines);
    PUT(num_sdma_queues_per_engine, gpu->NumSdmaQueuesPerEngine);
    PUT(num_cp_queues, gpu->NumCpQueues);
    PUT(max_engine_clk_fcompute, gpu->MaxEngineClockMhzFCompute);
    PUT(fw_version, gpu->EngineId.ui32.uCode);
    PUT(sdma_fw_version, gpu->uCodeEngineVersions.uCodeSDMA);
    PUT(gfx_target_version, gpu->EngineId.ui32.Major * 10000 + gpu->EngineId.ui32.Minor * 100 +
                                gpu->EngineId.ui32.Stepping);
    PUT(capability, gpu->Capability.Value);
    printf("\"capability_names\": \"");
    FLAG(hot_pluggable, gpu->Capability.ui32.HotPluggable);
    FLAG(hsa_mmu, gpu->Capability.ui32.HSAMMUPresent);
    FLAG(shared_with_graphics, gpu->Capability.ui32.SharedWithGraphics);
    FLAG(watch_points, gpu->Capability.ui32.WatchPointsSupported);
    FLAG(debug_trap, gpu->Capability.ui32.DebugTrapSupported);
    FLAG(precise_memory_operations, gpu->Capability.ui32.PreciseMemoryOperationsSupported);
    FLAG(memory_ecc, gpu->Capability.ui32.Mem_EDCSupport);
    FLAG(ras_events, gpu->Capability.ui32.RASEventNotify);
    FLAG(sram_ecc, gpu->Capability.ui32.SRAM_EDCSupport);
    FLAG(svm, gpu->Capability.ui32.SVMAPISupported);
    FLAG(coherent_host_access, gpu->Capability.ui32.CoherentHostAccess);
    printf("\", ");
}

int main(void) {
    HsaSystemProperties system;
    CALL(hsaKmtOpenKFD());
    CALL(hsaKmtAcquireSystemProperties(&system));
    printf("[");
    for (HSAuint32 node = 0; node < system.NumNodes; ++node) {
        HsaNodeProperties properties;
        CALL(hsaKmtGetNodeProperties(node, &properties));
        printf(node > 0 ? ",\n{" : "{");
        PUT(cpu_cores_count, properties.NumCPUCores);
        PUT(simd_count, properties.NumFComputeCores);
        print_banks(node, properties.NumMemoryBanks);
        print_links(node, properties.NumIOLinks);
        /* For a CPU, the library takes the caches of the host that it runs on. */
        if (properties.NumFComputeCores > 0) {
            print_caches(node, properties.NumCaches);
            print_gpu(&properties);
        }
        printf("\"node_id\": %u}", node);
    }
    printf("]\n");
    return 0;
}
