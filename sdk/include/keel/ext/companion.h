/* Companions. A plugin that provides "keel.companion/1" runs in `keel run`, beside the program and
 * for as long as that does, and may add samples of the program's threads to the trace. The plugin
 * is not started, and needs no part in the program. Keel's `sampler` is one.
 *
 * `keel run` is an ancestor of every process of the program, so it may read their memory. */
#ifndef KEEL_EXT_COMPANION_H
#define KEEL_EXT_COMPANION_H

#include <keel/plugin.h>
#include <keel/stack.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_COMPANION_SERVICE "keel.companion/1"

/* One program image: an exec starts another. Times are of CLOCK_BOOTTIME. */
typedef struct keel_watched_process {
    uint32_t size;
    uint32_t pid;
    uint32_t parent; /* the number of the image that made it, or that it replaced; 0 for none */
    uint32_t reserved;
    const char* program; /* the executable's path */
    uint64_t begin_ns;
} keel_watched_process;

typedef struct keel_new_sample {
    uint32_t size;
    uint32_t process; /* from keel_watch.add_process */
    uint32_t tid;
    uint32_t activity;        /* keel_activity */
    uint64_t time_ns;         /* when the thread was seen so */
    uint64_t weight_ns;       /* how much of the thread's time the sample stands for */
    const keel_frame* frames; /* the innermost first */
    uint32_t frame_count;
    /* These two tell whom a blocked thread waits for. Both may be 0. */
    uint32_t woke;        /* 1 if the wait ended about `time_ns`, within `weight_ns` either way */
    uint32_t awaited_tid; /* the thread for whose end it waits */
    uint32_t reserved;
} keel_new_sample;

/* Valid during `run`, on that thread. Its functions copy what they are given. */
typedef struct keel_watch {
    uint32_t size;
    uint32_t pid; /* the program's first process, which has just started */
    /* Becomes readable, for poll, once that process has ended. `run` must then return soon. */
    int32_t end_descriptor;
    uint32_t reserved;

    /* Returns its number, from 1. The trace gets only the processes that have samples. */
    uint32_t (*add_process)(const struct keel_watch*, const keel_watched_process*);
    /* `cores` are those that the thread may run on, such as "0-3,8". The latest call holds. */
    void (*describe_thread)(const struct keel_watch*, uint32_t process, uint32_t tid,
                            const char* name, const char* cores);
    /* False while the user has paused recording for this process, or has left it out. */
    int (*wants_samples)(const struct keel_watch*, uint32_t process, uint64_t time_ns);
    void (*add_sample)(const struct keel_watch*, const keel_new_sample*);
    /* Counts samples that were lost. They are kept apart from lost events. */
    void (*lost)(const struct keel_watch*, uint64_t samples, const char* cause);
    /* Stores a notice in the trace, once per text. */
    void (*note)(const struct keel_watch*, const char* message);
} keel_watch;

typedef struct keel_companion {
    uint32_t size;
    /* Runs on a thread of its own, with every signal blocked. It must not signal or wait for any
     * process. Returns NULL, or the cause of its failure in a string that stays valid. */
    const char* (*run)(const keel_host*, const keel_watch*);
} keel_companion;

#ifdef __cplusplus
}
#endif
#endif
