/* The queues of AMD's HSA runtime, shared by every plugin that watches or wraps GPU work. The
 * hsa-queues plugin provides this service: name it in `needs` and subscribe in `start`.
 *
 * HSA's handles appear here as their `handle` member, so that this header needs none of ROCm's. */
#ifndef KEEL_EXT_HSA_QUEUES_H
#define KEEL_EXT_HSA_QUEUES_H

#include <keel/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_HSA_QUEUES_SERVICE "keel.hsa_queues/1"

#define KEEL_HSA_MAX_CLIENTS 16
/* The packets that all clients together may put on each side of one dispatch. */
#define KEEL_HSA_MAX_INSERTED 16
#define KEEL_HSA_UNKNOWN_NODE UINT32_MAX

/* Agents, code objects, kernels and queues stay valid, texts included, as long as the process. */

typedef struct keel_hsa_agent {
    uint32_t size;
    /* In KFD's topology, as a KEEL_ROLE_AGENT field wants it. The runtime's own node number is
     * another where a container hides some GPUs. */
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
    keel_string interned_name;               /* of `name` */
    uint64_t address;                        /* of its descriptor: a packet's kernel_object */
    int64_t entry_offset;                    /* from `address` to its first instruction */
    uint32_t kernarg_bytes;
    uint32_t lds_bytes;     /* static, for a workgroup; a packet has the total */
    uint32_t scratch_bytes; /* static, for a work-item */
    /* As the hardware allocates them, so rounded up. sgpr_count is 0 where it is not encoded. */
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

/* A packet that the program submitted. Every client sees the same values, in on_submit and again
 * in on_complete. Valid during those calls. */
typedef struct keel_hsa_dispatch {
    uint32_t size;
    uint32_t kind; /* keel_hsa_packet_kind */
    /* Its 64 bytes, as the program wrote them. An extended dispatch, in which gfx1250 gets its
     * kernels, is shown as the plain one that has the same grid. */
    const void* packet;
    const keel_hsa_queue* queue;
    const keel_hsa_kernel* kernel; /* NULL for a barrier, and only then */
    uint64_t number;               /* counts the kernels that clients see, from 1; else 0 */
    keel_id id;     /* for the event that shows this packet, and the parent of events about it */
    keel_id parent; /* the span that was open on the thread that wrote the packet, or 0 */
    uint32_t tid; /* of that thread; if it is not known, of the service's own, and `parent` is 0 */
    uint32_t reserved;
} keel_hsa_dispatch;

/* Puts 64-byte AQL packets into the queue around a kernel; they are copied, and their headers
 * (the barrier bit above all) are the client's to set. The first client's packets are outermost.
 * Valid during on_submit. */
typedef struct keel_hsa_inserter {
    uint32_t size;
    /* Returns 0, having inserted nothing, if there are too many or the packet is a barrier. */
    int (*insert)(const struct keel_hsa_inserter*, const void* before, uint32_t before_count,
                  const void* after, uint32_t after_count);
} keel_hsa_inserter;

typedef struct keel_hsa_completion {
    uint32_t size;
    /* 0 if the queue, the runtime or the process ended first. The times are then 0, inserted
     * packets may still run, and the client counts what it has lost. Also 0 with `untimed`. */
    uint32_t finished;
    /* Of the program's packet alone, on CLOCK_BOOTTIME, and repaired where they cannot be true. */
    uint64_t begin_ns;
    uint64_t end_ns;
    /* Not 0 if all did complete, but without usable times. Both are then that of the submission. */
    uint32_t untimed;
    uint32_t reserved;
} keel_hsa_completion;

enum keel_hsa_client_flags {
    KEEL_HSA_WANT_BARRIERS = 1 << 0 /* on_submit sees barrier packets as well as kernels */
};

/* It is copied. Any function may be NULL. None may submit to a queue or wait for the GPU. */
typedef struct keel_hsa_client {
    uint32_t size;
    uint32_t flags; /* keel_hsa_client_flags */
    void* user;
    /* The size of `data` below: the client's own bytes for one packet, aligned to 16, not cleared
     * before on_submit. They may move before on_complete. */
    uint32_t data_bytes;
    uint32_t reserved;

    /* Inside hsa_init, with the live HsaApiTable*, whose slots the client may wrap. The service's
     * functions work from here on. Runs again if the program starts the runtime again. Not called
     * for a runtime of an unknown major version; the user is told. */
    void (*on_runtime_start)(void* user, void* api_table);
    /* Inside the last hsa_shut_down, after every on_complete, while the runtime still works. A
     * program may exit without it. */
    void (*on_runtime_stop)(void* user);

    /* On the thread that freezes an executable: each code object, and then its kernels. */
    void (*on_code_object)(void* user, const keel_hsa_code_object*);
    void (*on_kernel)(void* user, const keel_hsa_kernel*);
    /* On the thread that destroys the executable, before it goes. */
    void (*on_code_object_unload)(void* user, const keel_hsa_code_object*);

    /* On the thread that rang the doorbell (or the runtime's, if the queue had been full), before
     * the GPU sees the packet. Calls for one queue never overlap. Returns nonzero to get exactly
     * one on_complete, which inserting packets also brings. */
    int (*on_submit)(void* user, const keel_hsa_dispatch*, void* data, const keel_hsa_inserter*);
    /* After the packet and all that was inserted around it have completed, with their writes
     * visible: soon after, on the service's thread or on one of the program's that looks at a
     * signal. Calls never overlap. */
    void (*on_complete)(void* user, const keel_hsa_dispatch*, void* data,
                        const keel_hsa_completion*);

    /* On the thread that creates a queue, before its first packet. */
    void (*on_queue)(void* user, const keel_hsa_queue*);
    /* Unless NULL, on_submit sees kernels, or barriers, only while this event is enabled. A packet
     * that no client sees costs next to nothing. */
    const keel_type* kernel_gate;
    const keel_type* barrier_gate;
} keel_hsa_client;

typedef struct keel_hsa_queues {
    uint32_t size;
    /* Call in keel_plugin.start. Returns 0 if there are too many clients or the runtime already
     * runs. Queues are intercepted only if some client has an on_submit. */
    int (*subscribe)(const keel_hsa_client*);

    /* An HsaApiTable* whose core, AMD, finalizer and image tables hold the functions as they were
     * before any plugin wrapped them. NULL while the runtime is not running. */
    const void* (*original_api)(void);
    /* NULL if the running runtime has no such hsa_agent_t. Takes no lock. */
    const keel_hsa_agent* (*agent)(uint64_t handle);
    /* The runtime's agents in its own order; NULL past the last. */
    const keel_hsa_agent* (*agent_at)(uint32_t index);
    /* Converts from the clock of HSA_SYSTEM_INFO_TIMESTAMP and hsa_amd_profiling_get_*_time. */
    uint64_t (*boottime_ns)(uint64_t timestamp);

    /* Slow. Calls on_complete for all that has completed by now. Not from a client's callback. */
    void (*flush)(void);
    /* Slow. Call first in the client's `stop`. Gives work in flight a moment to complete, and
     * reports the rest as not finished. Later kernels pass unseen by every client and mark the
     * trace as incomplete, so a client should have KEEL_PLUGIN_STOP_LAST. */
    void (*finish)(void);
} keel_hsa_queues;

#ifdef __cplusplus
}
#endif
#endif
