/* Call stacks. A sampler or an importer gives Keel an array of keel_frame, and code that reads a
 * trace gets a keel_stack. A plugin that only wants stacks on its own events needs nothing from
 * this header: it sets keel_schema.stack. */
#ifndef KEEL_STACK_H
#define KEEL_STACK_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum keel_frame_kind {
    KEEL_FRAME_RETURN = 0,      /* a return address: `file` is a library, and `offset` is in it */
    KEEL_FRAME_INSTRUCTION = 1, /* the next instruction that a thread would run, given likewise */
    KEEL_FRAME_SOURCE = 2,      /* an interpreter's frame: `function`, `file` and `line` */
    KEEL_FRAME_UNKNOWN = 3      /* ends a stack whose outer frames could not be found */
} keel_frame_kind;

/* One frame, as it is given to Keel, which copies it. Leave a member NULL or 0 if the frame's kind
 * does not use it, or if it is not known. */
typedef struct keel_frame {
    uint32_t size;
    uint32_t kind; /* keel_frame_kind */
    const char* function;
    const char* file;
    const void* build_id;
    uint32_t build_id_bytes;
    uint32_t line;
    uint64_t offset; /* the address in the library's ELF file, before relocation */
} keel_frame;

struct keel_location;

/* A stack, as it is read from a trace. Keel owns it. A function that was inlined has a frame of its
 * own. */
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
    KEEL_WAITING_FOR_LOCK = 3,    /* also for a condition variable, or for a thread to end */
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
