/* The catalogue of hardware counters. The pal-counters plugin provides this service, which works
 * whether or not the plugin has started. */
#ifndef KEEL_EXT_COUNTERS_H
#define KEEL_EXT_COUNTERS_H

#include <keel/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_COUNTERS_SERVICE "keel.counters/1"

/* One counter on one chip. Valid during the call that receives it; a text is never NULL. */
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
    /* Slow. Visits the counters of the GPU called `gfx_name`. NULL stands for this machine's GPUs,
     * or for every chip if the catalogue has none of them; "all" always for every chip. `host` is
     * the provider's. Returns NULL, or the cause of its failure in a string that stays valid. */
    const char* (*list)(const keel_host* host, const char* gfx_name,
                        void (*visit)(void* user, const keel_counter*), void* user);
} keel_counters;

#ifdef __cplusplus
}
#endif
#endif
