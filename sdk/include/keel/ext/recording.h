/* Several things may pause the main context at once: the program, a time window, `keel pause`, a
 * range filter. The provider of this service weighs them all, so a plugin that hears the program's
 * wishes passes them on here. List the service in `wants`; where it is absent, stop and start the
 * main context directly. Any thread may call any function. */
#ifndef KEEL_EXT_RECORDING_H
#define KEEL_EXT_RECORDING_H

#include <keel/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_RECORDING_SERVICE "keel.recording/1"

typedef enum keel_range_kind {
    KEEL_RANGE_NESTED = 0, /* pushed and popped on one thread */
    KEEL_RANGE_FREE = 1    /* started and stopped, perhaps on different threads */
} keel_range_kind;

typedef struct keel_recording {
    uint32_t size;

    /* Slow. The program pauses (1) or resumes (0) all of its threads, as with
     * roctxProfilerPause(0) or hipProfilerStart. The calls do not nest: the last one counts. */
    void (*set_program_paused)(int paused);

    /* Whether the provider cares about ranges. Asked once, after it has started; if 0, the next
     * two functions are never called. */
    int (*watches_ranges)(void);
    /* Called for every range, also while paused, just before its begin is recorded. `name` is
     * never NULL and is valid only during the call. Returns a token for range_ended, or 0 if the
     * end is of no interest. It runs for each range, so it should take no lock for most. */
    uint64_t (*range_started)(const char* name, keel_range_kind);
    /* Called once for each token, just after the range's end is recorded. A nested range that its
     * thread leaves open ends, for this purpose, when the thread exits. A forked child ends the
     * ranges that it inherited as its parent does. */
    void (*range_ended)(uint64_t token, keel_range_kind);

    /* Slow: ask once for each kernel, at its first launch. Whether the user wants it recorded.
     * `name` is the one that events show; `symbol` is the mangled one, or NULL. */
    int (*wants_kernel)(const char* name, const char* symbol);

    /* For a plugin that keeps something in place of a trace. The main context stops for good, and
     * `set_recording` hears at once, and at each change, whether it would have run. It must not
     * call this service. Call this in keel_plugin.start; returns 0 if another plugin has. */
    int (*take_over)(void (*set_recording)(void* user, int recording), void* user);
} keel_recording;

/* The same provider answers for samples, which are taken outside the program. This service runs in
 * `keel run`, and one thread at a time uses a plan. */
#define KEEL_RECORDING_PLAN_SERVICE "keel.recording_plan/1"

typedef enum keel_plan_verdict {
    KEEL_PLAN_PAUSED = 0,
    KEEL_PLAN_RECORDS = 1,
    /* Only the program knows, as with a filter on ranges. Its own trace will tell. */
    KEEL_PLAN_UP_TO_PROGRAM = 2
} keel_plan_verdict;

typedef struct keel_recording_plan {
    uint32_t size;
    /* `rank` is the launcher's, or -1. Returns NULL if it fails. */
    void* (*open)(const keel_host*, const char* trace_directory, int64_t rank);
    /* The keel_plan_verdict for a process that has run for this long. */
    uint32_t (*at)(void* plan, uint64_t age_ns);
    void (*close)(void* plan);
} keel_recording_plan;

#ifdef __cplusplus
}
#endif
#endif
