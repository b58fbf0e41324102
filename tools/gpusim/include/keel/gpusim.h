/* Kernel stand-ins for keel-gpusim, which runs no GPU code. For a kernel NAME (as mangled) it calls
 * keel_gpusim_kernel_NAME, or else keel_gpusim_any_kernel, if the program or one of its libraries
 * exports such a function; link a program with -rdynamic. Other kernels only take time. */
#ifndef KEEL_GPUSIM_H
#define KEEL_GPUSIM_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Valid during the call, which comes on the simulator's thread as the kernel begins. */
typedef struct keel_gpusim_launch {
    uint32_t size;
    uint32_t node_id; /* of the GPU, in the topology */
    uint32_t gpu_id;
    uint32_t reserved;
    const char* name;
    const void* arguments; /* the kernarg segment */
    uint64_t items;        /* work-items in the grid */
    uint64_t duration_ns;  /* 10,000 + items; the stand-in may change it */

    /* Where the host reaches what the GPU has at `address`. They differ for pinned host memory. */
    void* (*host_address)(const void* address);
    /* How long this GPU takes to read or write `bytes` at `address`, at the topology's rates. */
    uint64_t (*access_ns)(const struct keel_gpusim_launch*, const void* address, uint64_t bytes,
                          int is_write);

    uint64_t begin_ns; /* CLOCK_BOOTTIME */
} keel_gpusim_launch;

#ifdef __cplusplus
}
#define KEEL_GPUSIM_EXPORT extern "C" __attribute__((visibility("default")))
#else
#define KEEL_GPUSIM_EXPORT __attribute__((visibility("default")))
#endif

/* KEEL_GPUSIM_KERNEL(scale, launch) { const struct args* a = launch->arguments; ... } */
#define KEEL_GPUSIM_KERNEL(name, launch) \
    KEEL_GPUSIM_EXPORT void keel_gpusim_kernel_##name(keel_gpusim_launch* launch)
/* For kernels whose names are not known in advance, such as OpenMP's. */
#define KEEL_GPUSIM_ANY_KERNEL(launch) \
    KEEL_GPUSIM_EXPORT void keel_gpusim_any_kernel(keel_gpusim_launch* launch)

#endif
