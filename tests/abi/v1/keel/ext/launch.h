/* A plugin's say before the program starts. `keel run`, `keel env` and `keel config` call this
 * service of every plugin that is on. It runs in the keel command; the plugin is not started. */
#ifndef KEEL_EXT_LAUNCH_H
#define KEEL_EXT_LAUNCH_H

#include <keel/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_LAUNCH_SERVICE "keel.launch/1"

/* Valid during `prepare`. Its functions copy their text. */
typedef struct keel_launch {
    uint32_t size;
    /* The program's file, as found on PATH; NULL for `keel env` and `keel config`. */
    const char* program;
    /* Adds a library to LD_PRELOAD, after Keel's core. */
    void (*preload)(const struct keel_launch*, const char* path);
    void (*set_variable)(const struct keel_launch*, const char* name, const char* value);
    /* Something that the user should know, printed with the summary. */
    void (*notice)(const struct keel_launch*, const char* message);
    /* Has `keel run` run the program `count` times into one trace. Each run finds its number,
     * from 0, in the variable KEEL_PASS. */
    void (*repeat)(const struct keel_launch*, uint32_t count);
} keel_launch;

typedef struct keel_launch_hook {
    uint32_t size;
    /* Returns NULL, or why the program must not start, in a string that stays valid. */
    const char* (*prepare)(const keel_host*, const keel_launch*);
} keel_launch_hook;

#ifdef __cplusplus
}
#endif
#endif
