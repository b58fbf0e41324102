/* Lists the machine's agents, which are its CPUs and AMD GPUs, from the topology that the kernel's
 * KFD driver publishes. The agent-topology plugin provides this service. It needs no GPU runtime,
 * and works even if the plugin has not been started.
 *
 * Every number is a uint64_t, and is KEEL_NONE if it is not known. That is common: kernel versions
 * differ in the keys that they publish, and a CPU lacks most of a GPU's keys. A text is never NULL,
 * and is empty if it is not known. Enums and flags have the values of the hsakmt type that their
 * comment names. */
#ifndef KEEL_EXT_AGENTS_H
#define KEEL_EXT_AGENTS_H

#include <keel/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_AGENTS_SERVICE "keel.agents/1"

/* The version of the record that a query returns. Within a version, keel_agent only gains members
 * at its end. */
typedef enum keel_agent_version {
    KEEL_AGENT_VERSION_NONE = 0,
    KEEL_AGENT_VERSION_0 = 1 /* keel_agent */
} keel_agent_version;

typedef enum keel_agent_type { KEEL_AGENT_CPU = 1, KEEL_AGENT_GPU = 2 } keel_agent_type;

/* Bits of keel_agent.runtime_visibility. */
enum keel_agent_runtime {
    KEEL_RUNTIME_HSA = 1 << 0,
    KEEL_RUNTIME_HIP = 1 << 1,
    KEEL_RUNTIME_RCCL = 1 << 2,
    KEEL_RUNTIME_ROCDECODE = 1 << 3,
    KEEL_RUNTIME_OPENCL = 1 << 4
};

/* The next four structs never grow within KEEL_AGENT_VERSION_0, so you may index their arrays
 * directly. */

typedef struct keel_agent_dim3 {
    uint64_t x, y, z;
} keel_agent_dim3;

typedef struct keel_agent_mem_bank {
    uint64_t heap_type;   /* HSA_HEAPTYPE: 0 system, 1 and 2 the GPU's own */
    uint64_t flags;       /* HSA_MEMORYPROPERTY */
    uint64_t width;       /* bits */
    uint64_t mem_clk_max; /* MHz */
    uint64_t size_in_bytes;
} keel_agent_mem_bank;

typedef struct keel_agent_cache {
    uint64_t processor_id_low;
    uint64_t size; /* KiB */
    uint64_t level;
    uint64_t cache_line_size; /* bytes */
    uint64_t cache_lines_per_tag;
    uint64_t association;
    uint64_t latency; /* ns */
    uint64_t type;    /* HsaCacheType */
} keel_agent_cache;

typedef struct keel_agent_link {
    uint64_t type; /* HSA_IOLINKTYPE: 2 PCIe, 11 XGMI */
    uint64_t version_major;
    uint64_t version_minor;
    uint64_t node_from;
    uint64_t node_to; /* may be a node that this process is denied, and that is not listed */
    uint64_t weight;
    uint64_t min_latency; /* ns */
    uint64_t max_latency;
    uint64_t min_bandwidth; /* MB/s; 0 if the driver does not know */
    uint64_t max_bandwidth;
    uint64_t recommended_transfer_size; /* bytes */
    uint64_t flags;                     /* HSA_LINKPROPERTY */
} keel_agent_link;

typedef struct keel_agent {
    uint64_t size; /* of the provider's keel_agent */
    uint64_t id;   /* the value for a KEEL_ROLE_AGENT field */
    /* A keel_agent_type. An old APU that has cores and SIMDs in one node is listed as a CPU. */
    uint64_t type;

    /* The number of the node's folder in sysfs, which equals `id`. Do not use it to match the HSA
     * runtime's agents, because the runtime renumbers nodes when some are denied. Match them by
     * gpu_id, or by domain and location_id. */
    uint64_t node_id;
    uint64_t logical_node_id;      /* its index among the listed agents */
    uint64_t logical_node_type_id; /* its index among the listed agents of this type */
    uint64_t gpu_id;               /* what KFD's ioctls and events call it; 0 for a CPU */

    const char* label;        /* "GPU 0", as the calling program numbers it; "CPU 1" */
    const char* name;         /* "gfx90a", or the CPU's model */
    const char* vendor_name;  /* "AMD"; "CPU" for a CPU, as the HSA runtime has it */
    const char* product_name; /* for a GPU, known only with libdrm */
    const char* model_name;   /* the driver's code name */
    const char* uuid;         /* "GPU-" and 16 hex digits. The partitions of a board share it. */

    /* The next four follow the variables *_VISIBLE_DEVICES and GPU_DEVICE_ORDINAL. Once the HSA
     * runtime has started, they follow the values that those had at its start. */
    uint64_t runtime_visibility; /* keel_agent_runtime; all of them for a CPU */
    uint64_t hsa_device;         /* its number among that runtime's GPUs, or KEEL_NONE */
    uint64_t hip_device;         /* RCCL and rocDecode use this one */
    uint64_t opencl_device;

    uint64_t cpu_cores_count;
    uint64_t cpu_core_id_base;
    uint64_t simd_count;
    uint64_t simd_id_base;
    uint64_t cu_count; /* the active ones; a CPU's cores */
    uint64_t num_xcc;
    uint64_t num_shader_banks; /* shader engines, over all XCCs */
    uint64_t array_count;      /* over all XCCs */
    uint64_t simd_arrays_per_engine;
    uint64_t cu_per_simd_array; /* counts disabled CUs too */
    uint64_t cu_per_engine;     /* rounded down */
    uint64_t simd_per_cu;
    uint64_t wave_front_size;
    uint64_t max_waves_per_simd;
    uint64_t max_waves_per_cu;
    uint64_t max_slots_scratch_cu;
    uint64_t lds_size_in_kb;
    uint64_t gds_size_in_kb;
    uint64_t num_gws;
    uint64_t workgroup_max_size;
    uint64_t grid_max_size;
    keel_agent_dim3 workgroup_max_dim;
    keel_agent_dim3 grid_max_dim;

    uint64_t gfx_target_version; /* 90010 is gfx90a */
    uint64_t vendor_id;
    uint64_t device_id;
    uint64_t family_id;   /* needs libdrm */
    uint64_t domain;      /* PCI */
    uint64_t location_id; /* bus << 8 | device << 3 | function or partition */
    uint64_t drm_render_minor;
    uint64_t hive_id;
    uint64_t num_sdma_engines;
    uint64_t num_sdma_xgmi_engines;
    uint64_t num_sdma_queues_per_engine;
    uint64_t num_cp_queues;
    uint64_t max_engine_clk_ccompute; /* CPU, MHz */
    uint64_t max_engine_clk_fcompute; /* GPU, MHz */
    uint64_t fw_version;              /* all of its bits */
    uint64_t sdma_fw_version;
    uint64_t capability;     /* HSA_CAPABILITY */
    uint64_t local_mem_size; /* bytes, in the GPU's own banks */

    /* Each count is the length of its array. That is less than the kernel's count if files are
     * missing, or if the request's flags left them out. */
    uint64_t mem_banks_count;
    uint64_t caches_count;
    uint64_t io_links_count;
    uint64_t p2p_links_count;
    const keel_agent_mem_bank* mem_banks;
    const keel_agent_cache* caches;
    const keel_agent_link* io_links;
    const keel_agent_link* p2p_links; /* routes through other nodes */
} keel_agent;

typedef enum keel_agents_status {
    KEEL_AGENTS_OK = 0,
    KEEL_AGENTS_INVALID_ARGUMENT = -1, /* an unknown version, or no callback */
    KEEL_AGENTS_INCOMPATIBLE_ABI = -2, /* the caller's keel_agent is larger than the provider's */
    KEEL_AGENTS_UNREADABLE = -3        /* the request's folder is no topology; a note says why */
} keel_agents_status;

/* Receives the agents, in node order, and returns the value for the query to return. The provider
 * owns the array, the agents and all that they point to, which stay valid until the process
 * ends. */
typedef int (*keel_agents_callback)(uint32_t version, const keel_agent* const* agents, size_t count,
                                    void* user);

/* What a request leaves out, to save time. A large machine has thousands of files for caches and
 * links. */
enum keel_agents_flags {
    KEEL_AGENTS_NO_CACHES = 1 << 0,
    KEEL_AGENTS_NO_LINKS = 1 << 1,
    KEEL_AGENTS_NO_DRM = 1 << 2, /* load no libdrm and wake no GPU */
    /* Use this inside a profiled program. */
    KEEL_AGENTS_BRIEF = KEEL_AGENTS_NO_CACHES | KEEL_AGENTS_NO_LINKS | KEEL_AGENTS_NO_DRM
};

typedef struct keel_agents_request {
    uint32_t size;
    uint32_t flags; /* keel_agents_flags */
    /* A copy of a topology: the folder that holds "nodes/". NULL means this machine, whose CPUs are
     * listed even if it has no KFD. */
    const char* topology_dir;
    /* Receives a message about each thing that is missing or denied. It is called before the
     * callback, with the same `user`. May be NULL. */
    void (*note)(const char* message, void* user);
} keel_agents_request;

/* Any thread may call these functions, which are slow. Pass KEEL_AGENT_VERSION_0 as the version and
 * sizeof(keel_agent) as agent_size. On success, each calls the callback and returns its result. On
 * failure, each returns a negative keel_agents_status and does not call it. */
typedef struct keel_agents {
    uint32_t size;
    /* Reports all that is known about this machine. */
    int (*query)(uint32_t version, keel_agents_callback, size_t agent_size, void* user);
    /* As `query`, with the request's folder and flags. */
    int (*query_with)(const keel_agents_request*, uint32_t version, keel_agents_callback,
                      size_t agent_size, void* user);
} keel_agents;

#ifdef __cplusplus
}
#endif
#endif
