/* Lets a plugin check or prepare a run before the program starts. `keel run`, `keel env` and `keel
 * config` call this service of every plugin that is on. It runs in the keel command, on one thread,
 * and the plugin's `start` is not called there. */
#ifndef KEEL_EXT_LAUNCH_H
#define KEEL_EXT_LAUNCH_H

#include <keel/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_LAUNCH_SERVICE "keel.launch/1"

/* What `prepare` may do. Keel owns this struct, which is valid during `prepare`. Its functions copy
 * their texts. */
typedef struct keel_launch {
    uint32_t size;
    /* The program's path, after the search of PATH. It is NULL for `keel env` and `keel config`. */
    const char* program;
    /* Adds a library to the program's LD_PRELOAD, after libkeel.so. */
    void (*preload)(const struct keel_launch*, const char* path);
    /* Sets a variable in the program's environment. */
    void (*set_variable)(const struct keel_launch*, const char* name, const char* value);
    /* Adds a message that is printed with the summary. */
    void (*notice)(const struct keel_launch*, const char* message);
    /* Makes `keel run` run the program `count` times, into one trace. Each run finds its number,
     * counted from 0, in the variable KEEL_PASS. */
    void (*repeat)(const struct keel_launch*, uint32_t count);
} keel_launch;

typedef struct keel_launch_hook {
    uint32_t size;
    /* Returns NULL to let the program start. To refuse, it returns the reason in a string that
     * stays valid. */
    const char* (*prepare)(const keel_host*, const keel_launch*);
} keel_launch_hook;

#ifdef __cplusplus
}
#endif
#endif
