/* Facts about the process that a plugin runs in, and help for living in it: a timer, a private
 * stack, and memory that survives a kill. Keel provides this service. Any thread may call its
 * functions, unless a comment says otherwise. */
#ifndef KEEL_EXT_PROCESS_H
#define KEEL_EXT_PROCESS_H

#include <keel/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_PROCESS_SERVICE "keel.process/1"

typedef struct keel_process_service {
    uint32_t size;
    /* Returns the process's rank in its job, or -1 if no job launcher started it. */
    int64_t (*rank)(void);
    /* Returns the trace directory, or "" if there is none. The directory may not exist until the
     * first event. */
    const char* (*directory)(void);

    /* Starts a timer: Keel's thread calls `tick` at once, and then about every `interval_ns`.
     * `tick` must be brief. It may record events, and start and stop contexts. Call this in
     * keel_plugin.start. Returns 0 if no timer is left.
     *
     * Timers run only while Keel's thread does, in this process and in forked children. That thread
     * starts at the first event, and ends when all threads that recorded have ended, so it never
     * keeps a program alive. An event also starts it if only a stopped trace context wants the
     * event, although that event is not recorded. */
    int (*every)(const keel_host*, uint64_t interval_ns, void (*tick)(void* user), void* user);
    /* Opens the trace and starts Keel's thread now, as an event on this thread would. */
    void (*open_trace)(void);

    /* Mutes or unmutes a thread. A muted thread's events reach no context, but its open spans can
     * still end. `tid` is the Linux thread ID, or 0 for the calling thread. Returns 0 if that
     * thread has never recorded. */
    int (*mute_thread)(uint32_t tid, int muted);

    /* Use this in a timer that opens files. A plain open there could take a descriptor number that
     * the program is about to get or to close.
     *
     * On Keel's thread, this runs `body` on another thread, which has its own descriptor table, and
     * waits for it. On any other thread, it just calls `body`. `body` must not use the standard
     * streams or call Keel, and must close what it opens. */
    void (*with_own_descriptors)(void (*body)(void* user), void* user);

    /* The members below came with interface 1.1: check `size` before using them. */

    /* Calls `body` on the calling thread, but on a stack of 512 KiB that Keel owns. Use it for a
     * plugin's slow steps, such as those of its first event, because the program may be on a fiber
     * with only a few kilobytes of stack.
     *
     * Signals are blocked meanwhile, and errno is preserved. It makes system calls. `body` must
     * return normally, and not by an exception or longjmp. */
    void (*on_own_stack)(void (*body)(void* user), void* user);

    /* Returns zeroed memory, aligned to 64 bytes, whose last contents stay in the trace if the
     * process is killed or ends by _exit or exec. Use it for totals that the plugin saves by itself
     * at a normal exit. Returns NULL if there is no trace or no room.
     *
     * `name` has at most 31 characters, and `bytes` is at most 8 MiB. Keel owns the memory and
     * never frees it. It is not mapped in a forked child. The call opens the trace and makes system
     * calls. */
    void* (*lasting_memory)(const char* name, uint64_t bytes);
} keel_process_service;

#ifdef __cplusplus
}
#endif
#endif
