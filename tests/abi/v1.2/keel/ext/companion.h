/* Companions. A plugin that provides "keel.companion/1" runs inside `keel run` for as long as the
 * program runs, and can add samples of the program's threads to the trace. Keel's `sampler` is one.
 * The keel command never calls the plugin's `start`, and the plugin needs no code in the program.
 *
 * `keel run` is an ancestor of every process of the program, so Linux lets it read their memory. */
#ifndef KEEL_EXT_COMPANION_H
#define KEEL_EXT_COMPANION_H

#include <keel/plugin.h>
#include <keel/stack.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_COMPANION_SERVICE "keel.companion/1"

/* A process that the companion samples. After an exec, it counts as a new process. All times in
 * this header are nanoseconds of CLOCK_BOOTTIME. */
typedef struct keel_watched_process {
    uint32_t size;
    uint32_t pid;
    uint32_t parent; /* the number of the process that forked it or that it replaced, or 0 */
    uint32_t reserved;
    const char* program; /* the executable's path */
    uint64_t begin_ns;
} keel_watched_process;

typedef struct keel_new_sample {
    uint32_t size;
    uint32_t process; /* from keel_watch.add_process */
    uint32_t tid;
    uint32_t activity;        /* keel_activity */
    uint64_t time_ns;         /* when the sample was taken */
    uint64_t weight_ns;       /* how much of the thread's time the sample stands for */
    const keel_frame* frames; /* the innermost first */
    uint32_t frame_count;
    /* The next two help Keel to find which thread a blocked thread waits for. Both may be 0. */
    uint32_t woke;        /* 1 if the wait ended about `time_ns`, within `weight_ns` either way */
    uint32_t awaited_tid; /* the thread that it is waiting to join */
    uint32_t reserved;
} keel_new_sample;

/* The calls that a companion may make. Keel owns this struct. Use it only during `run`, and only on
 * that thread. Its functions copy their arguments. */
typedef struct keel_watch {
    uint32_t size;
    uint32_t pid; /* the program's first process, which has just started */
    /* poll reports this descriptor as readable once that process has ended. `run` must then return
     * soon. */
    int32_t end_descriptor;
    uint32_t reserved;

    /* Adds a process and returns its number, counted from 1. The trace keeps only the processes
     * that have samples. */
    uint32_t (*add_process)(const struct keel_watch*, const keel_watched_process*);
    /* Gives a thread's name and the cores that it may run on, such as "0-3,8". A later call
     * replaces an earlier one. */
    void (*describe_thread)(const struct keel_watch*, uint32_t process, uint32_t tid,
                            const char* name, const char* cores);
    /* Returns 0 while the user has paused recording for this process, or has left the process
     * out. */
    int (*wants_samples)(const struct keel_watch*, uint32_t process, uint64_t time_ns);
    void (*add_sample)(const struct keel_watch*, const keel_new_sample*);
    /* Reports samples that were lost. The report counts them apart from lost events. */
    void (*lost)(const struct keel_watch*, uint64_t samples, const char* cause);
    /* Stores a notice in the trace. A repeated message is stored only once. */
    void (*note)(const struct keel_watch*, const char* message);
} keel_watch;

typedef struct keel_companion {
    uint32_t size;
    /* Keel calls this on a new thread, with every signal blocked. It must not send a signal to any
     * process, or wait for one. Returns NULL, or the cause of its failure in a string that stays
     * valid. */
    const char* (*run)(const keel_host*, const keel_watch*);
} keel_companion;

#ifdef __cplusplus
}
#endif
#endif
