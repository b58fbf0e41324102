/* Between the shim and the plugin, which are built and installed together. */
#ifndef KEEL_MARKERS_ROCTX_LINK_H
#define KEEL_MARKERS_ROCTX_LINK_H

#include <keel/markers.h>

#define KEEL_ROCTX_SERVICE "keel.markers.roctx/1"

typedef enum keel_named { KEEL_NAMED_AGENT, KEEL_NAMED_DEVICE, KEEL_NAMED_STREAM } keel_named;

/* What roctx needs beyond keel_markers. */
typedef struct keel_roctx {
    uint32_t size;
    const keel_markers* markers;
    /* `range` is roctx's own number, so the program sees the numbers that it does untraced. */
    void (*range_start)(uint64_t range, const char* name);
    void (*range_stop)(uint64_t range);
    /* A `tid` of 0 stands for all threads. */
    void (*set_paused)(uint64_t tid, int paused);
    void (*name_object)(keel_named, uint64_t handle, const char* name);
} keel_roctx;

#endif
