/* What the wrappers of posix.c and stdio.c share. plugin.c has the fields that these values fill.
 */
#ifndef KEEL_IO_TRACER_WRAPPING_H
#define KEEL_IO_TRACER_WRAPPING_H

#include <keel/shim.h>

#include "calls.h"

/* A call in progress. Its `id` is 0 if it is not recorded. */
typedef struct io_span {
    const io_service* plugin; /* NULL if the call is Keel's own, or the plugin is off */
    io_call call;
    const keel_type* type;
    const void* caller;
    keel_id id;
} io_span;

/* In the body of a wrapper: a span that has not begun yet. */
#define SPAN(call) \
    io_span_of(KEEL_SERVICE_FOR_CALL(io_service, IO_SERVICE), call, __builtin_return_address(0))

static inline io_span io_span_of(const io_service* plugin, io_call call, const void* caller) {
    return (io_span){plugin, call, plugin != NULL ? plugin->types[call] : NULL, caller, 0};
}

static inline bool io_is_wanted(io_span span) {
    return span.type != NULL && keel_enabled(span.type);
}

/* `source` is the descriptor that a transfer reads, and else -1. */
static inline io_span io_begin_transfer(io_span span, int fd, uint64_t asked, int source) {
    if (!io_is_wanted(span)) return span;
    const keel_type* cheaper = fd >= 0 ? span.plugin->interned_types[span.call] : NULL;
    keel_value path = {cheaper != NULL ? span.plugin->interned_path_of(fd) : 0};
    if (path.u64 != 0)
        span.type = cheaper;
    else
        path.text = fd >= 0 ? span.plugin->path_of(fd) : NULL;
    const keel_value values[] = {{(uintptr_t)span.caller},
                                 path,
                                 {asked},
                                 {.text = source >= 0 ? span.plugin->path_of(source) : NULL}};
    span.id = keel_begin(span.type, values);
    return span;
}

static inline io_span io_begin(io_span span, int fd, uint64_t asked) {
    return io_begin_transfer(span, fd, asked, -1);
}

static inline void io_end(io_span span, bool failed, uint64_t bytes, bool flushed) {
    if (span.id == 0) return;
    const keel_value values[] = {{failed ? (uint64_t)errno : 0}, {bytes}, {flushed}};
    keel_end(span.type, span.id, values);
}

/* The descriptor that a closing call is about to free, or has freed. Do both: another thread may
 * get the number at once, and one that still uses the old file may look its path up again. */
static inline void io_forget_range(unsigned first, unsigned last) {
    const io_service* plugin = KEEL_SERVICE(io_service, IO_SERVICE);
    if (plugin != NULL) plugin->forget(first, last);
}
static inline void io_forget_one(int fd) {
    if (fd >= 0) io_forget_range((unsigned)fd, (unsigned)fd);
}

/* The path is read only once the kernel has shown that it can be. */
static inline void io_end_open(io_span span, int fd, const char* path) {
    io_forget_one(fd);
    if (span.id == 0) return;
    const keel_ticks end = span.plugin->ticks();
    const bool is_readable = errno != EFAULT && errno != EINVAL && errno != ENAMETOOLONG;
    const char* text = fd >= 0 ? span.plugin->path_of(fd) : is_readable ? path : NULL;
    const keel_value values[] = {{fd < 0 ? (uint64_t)errno : 0}, {.text = text}};
    keel_end_at(span.type, span.id, values, end);
}

#endif
