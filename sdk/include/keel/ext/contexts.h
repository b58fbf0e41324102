/* Contexts: a context is a filter and a sink. Any number up to KEEL_MAX_CONTEXTS can run at once,
 * each unaware of the others. Keel provides this service. Any thread may call any function. */
#ifndef KEEL_EXT_CONTEXTS_H
#define KEEL_EXT_CONTEXTS_H

#include <keel/event.h>
#include <keel/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_CONTEXTS_SERVICE "keel.contexts/1"

/* In one process, the main context included. Contexts are never destroyed: stop and reuse them. */
#define KEEL_MAX_CONTEXTS 30

typedef struct keel_context keel_context;

typedef enum keel_sink {
    /* The trace on disk. It holds an event once, if any such context wants it. */
    KEEL_SINK_TRACE = 0,
    /* on_event, on the event's own thread: BEGIN and END for a span, WHOLE for the rest. */
    KEEL_SINK_CALLBACK = 1,
    /* on_batch, later and usually on Keel's thread. A thread's span comes as one WHOLE. */
    KEEL_SINK_BATCH = 2
} keel_sink;

typedef struct keel_context_config {
    uint32_t size;
    uint32_t sink; /* keel_sink */
    /* NULL-terminated shell patterns, matched against "KIND" and "KIND:NAME" with the schema's
     * name: "ompt.*", "hsa.api:hsa_amd_*". No `include` means everything. They are copied. */
    const char* const* include;
    const char* const* exclude;
    void* user;

    /* `slot` is 0 at a thread span's BEGIN, and at its END holds what was stored there. A span
     * whose BEGIN was delivered gets its END even if the context stopped meanwhile. Events that a
     * subscriber records reach the trace, but no subscriber. */
    void (*on_event)(void* user, const keel_event* event, uint64_t* slot);

    /* Calls for one context never overlap. Each thread's events keep the order in which they
     * ended. `dropped` counts events lost since the previous call. */
    void (*on_batch)(void* user, const keel_event* const* events, size_t count, uint64_t dropped);
    size_t buffer_bytes;    /* for each thread; 0 for 256 KiB */
    size_t watermark_bytes; /* a thread's fill that starts a delivery; 0 for half its buffer */
    /* With a full buffer, 0 has the thread deliver the batch itself, and 1 drops and counts. */
    uint32_t drop_when_full;
    uint32_t reserved;

    /* The rest is new in interface 1.2. */

    /* With 1, an async span always comes as one WHOLE, when it ends and on the thread that ends it.
     * One that has not ended when the context stops does not come. With 0, it comes as its plugin
     * recorded it, which may be a BEGIN and an END: see keel_occurrence. */
    uint32_t whole_async_spans;
    uint32_t reserved_2;
    /* Keel's thread starts a delivery at least this often, 1 ms at the least, while events wait.
     * With 0, they wait for the watermark, a flush or the exit. */
    uint64_t max_delay_ns;
} keel_context_config;

typedef struct keel_contexts {
    uint32_t size;
    /* A new context, stopped. NULL, with a message, if the config is wrong or none is left. */
    keel_context* (*create)(const keel_host*, const keel_context_config*);
    /* The trace context that the user's config describes; it starts out running. */
    keel_context* (*main)(void);
    void (*start)(keel_context*);
    /* A callback that another thread is just entering may still run after this returns. */
    void (*stop)(keel_context*);
    int (*is_running)(const keel_context*);
    /* Delivers, or writes to disk, all that any thread recorded before the call. */
    void (*flush)(keel_context*);

    /* Tags what this thread records for the context from now on. Trace contexts share one stack.
     * `pop` returns the ID that it removed, or 0 if there was none. */
    void (*push_external_id)(keel_context*, uint64_t id);
    uint64_t (*pop_external_id)(keel_context*);

    /* The schemas registered so far; keel_event.type indexes them. NULL past the end. */
    uint32_t (*schema_count)(void);
    const keel_schema* (*schema)(uint32_t type);
    /* The text of an interned string, or NULL. */
    const char* (*string)(keel_string);
} keel_contexts;

#ifdef __cplusplus
}
#endif
#endif
