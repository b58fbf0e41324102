/* Between the wrappers, the shim and the plugin, which are built and installed together. */
#ifndef KEEL_HIP_SHIM_LINK_H
#define KEEL_HIP_SHIM_LINK_H

#include <stdint.h>

#define KEEL_HIP_SERVICE "keel.hip_calls/1"

/* The one function that the shim exports by default, by which the plugin finds it. */
#define KEEL_HIP_SHIM_MARKER "keel_hip_shim_marker"

#define KEEL_HIP_GATES 3

/* One for each line of functions.inc. wrappers.S knows this layout. */
typedef struct keel_hip_slot {
    /* While all point to a 0, the wrapper only jumps to `next`. The first is NULL until the first
     * call; storing it publishes the slot. */
    const uint32_t* gates[KEEL_HIP_GATES];
    void* next;
    void* function; /* the plugin's, or NULL */
} keel_hip_slot;

/* A call in progress: the wrapper's stack frame, and the start of its caller's. */
typedef struct keel_hip_call {
    keel_hip_slot* slot;
    void* next;
    uint64_t result;
    uint64_t id, outer_stream, outer_device; /* the plugin's, from `enter` to `leave` */
    uint64_t integers[6];                    /* the argument registers */
    uint64_t reals[2];
    const void* frame_pointer;
    const void* return_address;
    /* The arguments on the stack follow. */
} keel_hip_call;

typedef struct keel_hip_shim {
    /* "SYMBOL\0SIGNATURE\0" for each function, and then an empty symbol. */
    const char* table;
    /* Where a function that the wrapper called returns to. */
    const void* return_address;
} keel_hip_shim;

/* From `enter`: go on to HIP, and do not call `leave`. */
#define KEEL_HIP_PASS (-1)

typedef struct keel_hip_calls {
    uint32_t size;
    /* Slow, and called on Keel's stack. Sets the slot's `function`, and as many of `gates` as it
     * needs. Several threads may do this for one slot. */
    void (*bind)(const keel_hip_shim*, keel_hip_slot*, const char* entry, const uint32_t** gates);
    /* Returns how many words of arguments are on the stack, or KEEL_HIP_PASS. */
    int (*enter)(keel_hip_call*);
    void (*leave)(keel_hip_call*);
} keel_hip_calls;

#endif
