/* The service that Keel provides to shims. You rarely need it, because keel/shim.h uses it for you.
 *
 * keel_find_service returns this service only after Keel has started all plugins. So once a shim
 * has found it, the shim knows that a missing plugin will stay missing. New in interface 1.2. */
#ifndef KEEL_EXT_SHIMS_H
#define KEEL_EXT_SHIMS_H

#include <keel/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_SHIMS_SERVICE "keel.shims/1"

typedef struct keel_shims {
    uint32_t size;
    /* Returns nonzero if Keel or a plugin, and not the program, made the call that returns to this
     * address. It is fast, and any thread or signal handler may call it. */
    int (*is_own_call)(const void* return_address);
} keel_shims;

#ifdef __cplusplus
}
#endif
#endif
