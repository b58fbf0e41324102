/* Lets a plugin watch the kernels that a program submits to AMD's HSA runtime, and put packets of
 * its own around them. The hsa-queues plugin provides this service, so that several plugins, called
 * clients, can share the queues. List it in `needs`, and call `subscribe` in `start`.
 *
 * HSA's handles appear here as the value of their `handle` member, so this header needs none of
 * ROCm's. */
#ifndef KEEL_EXT_HSA_QUEUES_H
#define KEEL_EXT_HSA_QUEUES_H

#include <keel/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_HSA_QUEUES_SERVICE "keel.hsa_queues/1"

#define KEEL_HSA_MAX_CLIENTS 16
/* How many packets all clients together may insert on each side of one kernel. */
#define KEEL_HSA_MAX_INSERTED 16
#define KEEL_HSA_UNKNOWN_NODE UINT32_MAX

/* The service owns the next four structs: agents, code objects, kernels and queues. They stay
 * valid, with their texts, until the process ends. */

typedef struct keel_hsa_agent {
    uint32_t size;
    /* The node's number in KFD's topology, which is the value for a KEEL_ROLE_AGENT field. It
     * differs from the runtime's own node number if a container hides some GPUs. */
    uint32_t node_id;
    uint64_t handle;  /* hsa_agent_t */
    const char* name; /* "gfx90a" */
    uint32_t is_gpu;
    uint32_t reserved;
} keel_hsa_agent;

typedef struct keel_hsa_code_object {
    uint32_t size;
    uint32_t reserved;
    uint64_t number;             /* from 1, in the order of loading */
    uint64_t executable;         /* hsa_executable_t */
    const keel_hsa_agent* agent; /* NULL for one that belongs to no agent */
    const char* uri;             /* "file://PATH#offset=N&size=N", "memory://..." or "" */
    uint64_t load_address;
    uint64_t load_bytes;
    int64_t load_delta; /* a loaded address minus the same address in the ELF file */
} keel_hsa_code_object;

typedef struct keel_hsa_kernel {
    uint32_t size;
    uint32_t reserved;
    uint64_t number;                         /* from 1; 0 for a kernel that has no symbol */
    const keel_hsa_code_object* code_object; /* NULL if it has no symbol */
    const char* mangled_name;                /* without ".kd" */
    const char* name;                        /* demangled */
    keel_string interned_name;               /* `name`, for a KEEL_STRING field */
    uint64_t address;                        /* of its descriptor: a packet's kernel_object */
    int64_t entry_offset;                    /* from `address` to its first instruction */
    uint32_t kernarg_bytes;
    uint32_t lds_bytes;     /* static, for a workgroup; a packet has the total */
    uint32_t scratch_bytes; /* static, for a work-item */
    /* The registers that the hardware allocates, so the counts are rounded up. sgpr_count is 0 on
     * chips whose kernel descriptor does not encode it. */
    uint32_t vgpr_count;
    uint32_t agpr_count;
    uint32_t sgpr_count;
} keel_hsa_kernel;

typedef struct keel_hsa_queue {
    uint32_t size;
    uint32_t number; /* from 1, in the order of creation; never reused */
    const keel_hsa_agent* agent;
    const void* handle; /* the program's hsa_queue_t*, which dangles once it is destroyed */
} keel_hsa_queue;

typedef enum keel_hsa_packet_kind {
    KEEL_HSA_KERNEL = 0,       /* hsa_kernel_dispatch_packet_t */
    KEEL_HSA_BARRIER_AND = 1,  /* hsa_barrier_and_packet_t */
    KEEL_HSA_BARRIER_OR = 2,   /* hsa_barrier_or_packet_t */
    KEEL_HSA_BARRIER_VALUE = 3 /* hsa_amd_barrier_value_packet_t */
} keel_hsa_packet_kind;

/* A packet that the program submitted. Every client sees the same values, in on_submit and again in
 * on_complete. The struct is valid only during those calls. */
typedef struct keel_hsa_dispatch {
    uint32_t size;
    uint32_t kind; /* keel_hsa_packet_kind */
    /* The packet's 64 bytes, as the program wrote them. gfx1250 gets its kernels in extended
     * dispatch packets. Clients see such a packet as a plain dispatch with the same grid. */
    const void* packet;
    const keel_hsa_queue* queue;
    const keel_hsa_kernel* kernel; /* NULL for a barrier, and only then */
    /* counts the kernels that clients see, from 1; 0 for a barrier */
    uint64_t number;
    /* The ID for the event that shows this packet. Other events about it use this as their
     * parent. */
    keel_id id;
    keel_id parent; /* the span that was open on the thread that wrote the packet, or 0 */
    /* The thread that wrote the packet. If that is not known, this is the service's own thread and
     * `parent` is 0. */
    uint32_t tid;
    uint32_t reserved;
} keel_hsa_dispatch;

/* Inserts 64-byte AQL packets into the queue, before and after a kernel. The packets are copied.
 * The client sets their headers, including the barrier bit. If several clients insert packets,
 * those of the first client are outermost. The struct is valid only during on_submit. */
typedef struct keel_hsa_inserter {
    uint32_t size;
    /* Returns 0 and inserts nothing if there are too many packets, or if the program's packet is a
     * barrier. */
    int (*insert)(const struct keel_hsa_inserter*, const void* before, uint32_t before_count,
                  const void* after, uint32_t after_count);
} keel_hsa_inserter;

/* How a packet ended. The struct is valid only during on_complete. */
typedef struct keel_hsa_completion {
    uint32_t size;
    /* Nonzero if the packet completed and has usable times. If both this and `untimed` are 0, the
     * queue, the runtime or the process ended first. The times are then 0, inserted packets may
     * still run, and the client should report what it lost. */
    uint32_t finished;
    /* The times of the program's packet, without the inserted ones, on CLOCK_BOOTTIME. The service
     * has already repaired times that cannot be true. */
    uint64_t begin_ns;
    uint64_t end_ns;
    /* Nonzero if everything completed, but the GPU gave no usable times. begin_ns and end_ns are
     * then both the time of the submission. */
    uint32_t untimed;
    uint32_t reserved;
} keel_hsa_completion;

enum keel_hsa_client_flags {
    KEEL_HSA_WANT_BARRIERS = 1 << 0 /* on_submit sees barrier packets as well as kernels */
};

/* A client's callbacks. `subscribe` copies this struct. Any function may be NULL. None of them may
 * submit to a queue or wait for the GPU. */
typedef struct keel_hsa_client {
    uint32_t size;
    uint32_t flags; /* keel_hsa_client_flags */
    void* user;
    /* How many bytes the client wants for each packet. They are passed as `data` to on_submit and
     * on_complete, and are aligned to 16. They are not cleared before on_submit. They may be moved
     * before on_complete, so keep no pointer into them. */
    uint32_t data_bytes;
    uint32_t reserved;

    /* Called inside hsa_init with the live HsaApiTable*, whose entries the client may wrap. The
     * service's functions work from then on. It is called again if the program restarts the
     * runtime. For a runtime with an unknown major version it is not called, and the user gets a
     * notice. */
    void (*on_runtime_start)(void* user, void* api_table);
    /* Called inside the last hsa_shut_down, after every on_complete, while the runtime still works.
     * It is not called if the program exits without shutting the runtime down. */
    void (*on_runtime_stop)(void* user);

    /* Called on the thread that freezes an executable: first for each code object, and then for
     * that object's kernels. */
    void (*on_code_object)(void* user, const keel_hsa_code_object*);
    void (*on_kernel)(void* user, const keel_hsa_kernel*);
    /* Called on the thread that destroys the executable, just before that happens. */
    void (*on_code_object_unload)(void* user, const keel_hsa_code_object*);

    /* Called for each packet before the GPU sees it. It runs on the thread that rang the doorbell,
     * or on a thread of the runtime if the queue was full. Calls for one queue never overlap.
     *
     * Return nonzero to get exactly one on_complete for this packet. A client that inserts packets
     * gets it in any case. */
    int (*on_submit)(void* user, const keel_hsa_dispatch*, void* data, const keel_hsa_inserter*);
    /* Called soon after the packet and all packets inserted around it have completed, when their
     * writes are visible. It runs on the service's thread, or on a thread of the program that is
     * reading a signal. Calls never overlap. */
    void (*on_complete)(void* user, const keel_hsa_dispatch*, void* data,
                        const keel_hsa_completion*);

    /* Called on the thread that creates a queue, before the queue's first packet. */
    void (*on_queue)(void* user, const keel_hsa_queue*);
    /* If kernel_gate is not NULL, on_submit sees kernels only while that event type is enabled.
     * barrier_gate does the same for barriers. A packet that no client sees costs almost
     * nothing. */
    const keel_type* kernel_gate;
    const keel_type* barrier_gate;
} keel_hsa_client;

typedef struct keel_hsa_queues {
    uint32_t size;
    /* Adds a client. Call it in keel_plugin.start. Returns 0 if there are too many clients, or if
     * the runtime is already running. Queues are intercepted only if some client has an
     * on_submit. */
    int (*subscribe)(const keel_hsa_client*);

    /* Returns an HsaApiTable* with the runtime's functions as they were before any plugin wrapped
     * them, in its core, AMD, finalizer and image tables. Returns NULL while the runtime is not
     * running. */
    const void* (*original_api)(void);
    /* Returns the agent with this hsa_agent_t handle, or NULL if the running runtime has none. It
     * takes no lock. */
    const keel_hsa_agent* (*agent)(uint64_t handle);
    /* Returns the agent at this index in the runtime's order, or NULL past the last. */
    const keel_hsa_agent* (*agent_at)(uint32_t index);
    /* Converts a time from HSA_SYSTEM_INFO_TIMESTAMP or hsa_amd_profiling_get_*_time to nanoseconds
     * of CLOCK_BOOTTIME. */
    uint64_t (*boottime_ns)(uint64_t timestamp);

    /* Slow. Calls on_complete for every packet that has completed by now. Do not call it from a
     * client's callback. */
    void (*flush)(void);
    /* Slow. Call this first in the client's `stop`. It waits briefly for the work in flight, and
     * reports what remains as not finished. No client sees kernels that are launched afterwards,
     * and they mark the trace as incomplete. So a client should have KEEL_PLUGIN_STOP_LAST, which
     * puts its `stop` after the kernels that destructors launch. */
    void (*finish)(void);
} keel_hsa_queues;

#ifdef __cplusplus
}
#endif
#endif
