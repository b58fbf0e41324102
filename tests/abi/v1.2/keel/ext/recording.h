/* Decides when a process records. The recording plugin provides this service, and any thread may
 * call any function.
 *
 * Several things can pause recording at once: the program, a time window, `keel pause` or a filter
 * on ranges. The provider combines them and starts or stops the main context. So a plugin that sees
 * the program pause, or begin a range, reports that here. List the service in `wants`. If it is
 * absent, stop and start the main context yourself. */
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

    /* Slow. Reports that the program has paused (1) or resumed (0) recording for all of its
     * threads, as with roctxProfilerPause(0) or hipProfilerStart. Pauses do not nest, so the last
     * call decides. */
    void (*set_program_paused)(int paused);

    /* Returns nonzero if the provider needs to hear about ranges. Ask once, after it has started.
     * If it returns 0, do not call the next two functions. */
    int (*watches_ranges)(void);
    /* Call this for every range, even while paused, just before recording its begin. `name` must
     * not be NULL, and need only be valid during the call. Returns a token to pass to range_ended,
     * or 0 if the provider does not need the end. Since it runs for every range, a provider should
     * usually take no lock in it. */
    uint64_t (*range_started)(const char* name, keel_range_kind);
    /* Call this once for each token, just after recording the range's end. If a thread exits with a
     * nested range open, call it then. A forked child calls it for the ranges that it inherited, as
     * its parent does. */
    void (*range_ended)(uint64_t token, keel_range_kind);

    /* Slow. Returns nonzero if the user wants this kernel recorded. Ask once for each kernel, at
     * its first launch. `name` is the name that events show, and `symbol` is the mangled name or
     * NULL. */
    int (*wants_kernel)(const char* name, const char* symbol);

    /* For a plugin that keeps something instead of a trace, such as statistics. The main context is
     * stopped permanently. The provider calls `set_recording` at once, and again at each change, to
     * say whether the process would be recording. `set_recording` must not call this service.
     *
     * Call this in keel_plugin.start. Returns 0 if another plugin has already taken over. */
    int (*take_over)(void (*set_recording)(void* user, int recording), void* user);
} keel_recording;

/* Samples are taken outside the program, so they cannot use the service above. This second service,
 * from the same plugin, runs in `keel run` and says when to take them. Only one thread at a time
 * may use a plan. */
#define KEEL_RECORDING_PLAN_SERVICE "keel.recording_plan/1"

typedef enum keel_plan_verdict {
    KEEL_PLAN_PAUSED = 0,
    KEEL_PLAN_RECORDS = 1,
    /* The answer depends on what the program does, as with a filter on ranges. The pauses in the
     * program's own trace will decide. */
    KEEL_PLAN_UP_TO_PROGRAM = 2
} keel_plan_verdict;

typedef struct keel_recording_plan {
    uint32_t size;
    /* Makes a plan, which the caller must pass to `close`. `rank` is the launcher's rank, or -1.
     * Returns NULL on failure. */
    void* (*open)(const keel_host*, const char* trace_directory, int64_t rank);
    /* Returns the keel_plan_verdict for a process that has run for `age_ns`. */
    uint32_t (*at)(void* plan, uint64_t age_ns);
    void (*close)(void* plan);
} keel_recording_plan;

#ifdef __cplusplus
}
#endif
#endif
