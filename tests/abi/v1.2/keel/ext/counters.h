/* Lists the hardware counters that a GPU offers, for `keel counters`. The pal-counters plugin
 * provides this service, which works even if the plugin has not been started. */
#ifndef KEEL_EXT_COUNTERS_H
#define KEEL_EXT_COUNTERS_H

#include <keel/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_COUNTERS_SERVICE "keel.counters/1"

/* One counter on one chip. It is valid only during the call that receives it. Its texts are never
 * NULL. */
typedef struct keel_counter {
    uint32_t size;
    uint32_t event;   /* 0 for a derived metric */
    const char* chip; /* "gfx90a"; "gfx11" stands for every GPU whose name starts so */
    const char* name;
    const char* description;
    const char* unit;
    const char* block;   /* empty for a derived metric */
    const char* formula; /* empty for a hardware event */
} keel_counter;

typedef struct keel_counters {
    uint32_t size;
    /* Slow. Calls `visit` on the calling thread for each counter of the GPU called `gfx_name`. The
     * name "all" means every chip in the catalogue. NULL means this machine's GPUs, or every chip
     * if the catalogue knows none of them.
     *
     * `host` must be the host of the plugin that provides the service. Returns NULL, or the cause
     * of a failure in a string that stays valid. */
    const char* (*list)(const keel_host* host, const char* gfx_name,
                        void (*visit)(void* user, const keel_counter*), void* user);
} keel_counters;

#ifdef __cplusplus
}
#endif
#endif
