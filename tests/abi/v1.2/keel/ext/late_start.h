/* Lets Keel start a plugin late, or not at all, in a process that does not use what it traces. Most
 * processes of a job are shells and small tools, and loading the plugins is most of what Keel costs
 * them.
 *
 *     static const keel_late_start late_start = {sizeof(keel_late_start), "MPI_Init"};
 *     static const keel_service provides[] = {{KEEL_LATE_START_SERVICE, &late_start}, {0}};
 *
 * If every plugin that is on provides this service, and the program has none of their symbols, no
 * plugin is loaded before main. They all start just before the program's first dlopen, or else when
 * a runtime's hook, a shim or the program first calls Keel. So `start` may run on any thread, while
 * others are running, and must not change the environment then. If none of this happens, neither
 * `start` nor `stop` runs. New in interface 1.2. */
#ifndef KEEL_EXT_LATE_START_H
#define KEEL_EXT_LATE_START_H

#include <keel/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_LATE_START_SERVICE "keel.late-start/1"

typedef struct keel_late_start {
    uint32_t size;
    /* Names with spaces between them, or NULL. The plugins start before main if the program, or a
     * library that is loaded with it, exports a function with one of these names, or imports a
     * symbol whose name starts with one. */
    const char* symbols;
    /* Environment variables with spaces between them, or NULL. The plugins start before main in a
     * process that finds one changed, as it may be by a job script. Those that are listed in
     * keel_plugin.environment count too. */
    const char* variables;
    /* Returns 0 if the plugin's options need a start before main. NULL if they never do. It may be
     * called in the keel command, where the plugin has not been started. */
    int (*is_allowed)(const keel_host*);
} keel_late_start;

#ifdef __cplusplus
}
#endif
#endif
