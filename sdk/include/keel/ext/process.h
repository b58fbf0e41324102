/* The process that a plugin runs in, and a timer that needs no thread of the plugin's own. Keel
 * provides this service. */
#ifndef KEEL_EXT_PROCESS_H
#define KEEL_EXT_PROCESS_H

#include <keel/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_PROCESS_SERVICE "keel.process/1"

typedef struct keel_process_service {
    uint32_t size;
    /* In its job; -1 without a job launcher. */
    int64_t (*rank)(void);
    /* The trace directory, which need not exist before the first event; "" if there is none. */
    const char* (*directory)(void);

    /* Has Keel's thread call `tick` about every `interval_ns`, the first time at once. `tick` may
     * record, and start and stop contexts; it must be brief. Call this in keel_plugin.start.
     *
     * Keel's thread runs, here and in forked children, from the first event until the threads that
     * recorded have ended, so it never keeps a program alive. An event that only a stopped trace
     * context wants starts it too, without being recorded. Returns 0 if no timer is left. */
    int (*every)(const keel_host*, uint64_t interval_ns, void (*tick)(void* user), void* user);
    /* Opens the trace and starts Keel's thread now, as an event on this thread would. */
    void (*open_trace)(void);

    /* While a thread is muted, its events reach no context; spans that are open still end. `tid`
     * is the kernel's, or 0 for the caller. Returns 0 if that thread has never recorded. */
    int (*mute_thread)(uint32_t tid, int muted);

    /* For a timer that uses files. On Keel's thread, runs `body` on another with a descriptor
     * table of its own, and waits: it would else take a number that the program is about to get, or
     * to close. On any other thread, just calls it. `body` uses no standard stream, closes what it
     * opens, and does not call Keel. */
    void (*with_own_descriptors)(void (*body)(void* user), void* user);

    /* The members below came with interface 1.1: check `size` before using them. */

    /* For the slow steps of a plugin, such as those of its first event, since the program's stack
     * may be a fiber's few kilobytes. Calls `body` on this thread, on a stack of 512 KiB that
     * belongs to Keel. Signals wait meanwhile, and errno is kept. It makes system calls. `body`
     * must return: it may not throw or jump away. */
    void (*on_own_stack)(void (*body)(void* user), void* user);

    /* Returns zeroed memory, aligned to 64 bytes, whose last contents the trace keeps if the
     * process is killed, or ends by _exit or exec. It is for totals that the plugin saves by itself
     * at a normal exit. `name` has at most 31 characters, and `bytes` is at most 8 MiB. The memory
     * is never freed, and is not mapped in a forked child. This opens the trace and makes system
     * calls. Returns NULL if there is no trace or no room. */
    void* (*lasting_memory)(const char* name, uint64_t bytes);
} keel_process_service;

#ifdef __cplusplus
}
#endif
#endif
