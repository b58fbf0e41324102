/* Call stacks: as a sampler gives them to Keel, and as a reader of a trace sees them. To give a
 * plugin's own events their callers' stacks, set keel_schema.stack; that needs none of this. */
#ifndef KEEL_STACK_H
#define KEEL_STACK_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum keel_frame_kind {
    KEEL_FRAME_RETURN = 0,      /* a return address: `file` is a library, and `offset` is in it */
    KEEL_FRAME_INSTRUCTION = 1, /* the same for the instruction that a thread was about to run */
    KEEL_FRAME_SOURCE = 2,      /* an interpreter's frame: `function`, `file` and `line` */
    KEEL_FRAME_UNKNOWN = 3      /* ends a stack whose outer frames could not be found */
} keel_frame_kind;

/* A frame as it is recorded. What its kind does not use, or what is not known, is NULL or 0. */
typedef struct keel_frame {
    uint32_t size;
    uint32_t kind; /* keel_frame_kind */
    const char* function;
    const char* file;
    const void* build_id;
    uint32_t build_id_bytes;
    uint32_t line;
    uint64_t offset; /* an address as the library's file has it */
} keel_frame;

struct keel_location;

/* A stack as it is read. Each function that was inlined has a frame of its own. */
typedef struct keel_stack {
    uint32_t size;
    uint32_t count;
    const struct keel_location* const* frames; /* the innermost first */
    /* The index of the innermost frame in the user's own code, or -1 if there is none. */
    int32_t own;
    uint32_t is_whole; /* 0 if its outer frames are missing */
} keel_stack;

/* What a thread was doing when it was sampled. Later versions may add more kinds of waiting. */
typedef enum keel_activity {
    KEEL_RUNNING = 0,
    KEEL_WAITING_FOR_CORE = 1, /* it could have run, but other threads had the cores */
    KEEL_SLEEPING = 2,
    KEEL_WAITING_FOR_LOCK = 3,    /* or for a condition variable, or the end of a thread */
    KEEL_WAITING_FOR_CHILD = 4,   /* for the end of a process */
    KEEL_WAITING_FOR_MESSAGE = 5, /* at a pipe, a socket or a terminal */
    KEEL_WAITING_FOR_FILE = 6,
    KEEL_WAITING_FOR_OTHER = 7, /* for a device's driver or a signal, or stopped */
    KEEL_ACTIVITY_COUNT = 8
} keel_activity;

#ifdef __cplusplus
}
#endif
#endif
