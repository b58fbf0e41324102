/* What Keel tells a shim. keel_find_service gives this once Keel has started all plugins, so a shim
 * that finds it knows that a missing plugin will stay missing. keel/shim.h does all this for you.
 * New in interface 1.2. */
#ifndef KEEL_EXT_SHIMS_H
#define KEEL_EXT_SHIMS_H

#include <keel/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_SHIMS_SERVICE "keel.shims/1"

typedef struct keel_shims {
    uint32_t size;
    /* Whether Keel or a plugin, and not the program, made the call that returns to this address.
     * It is fast, and a signal handler may call it. */
    int (*is_own_call)(const void* return_address);
} keel_shims;

#ifdef __cplusplus
}
#endif
#endif
