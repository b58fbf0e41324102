/* Contexts decide where events go. A context has a filter, which chooses events, and a sink, which
 * is the trace or a subscriber's function. Several contexts can run at once without affecting each
 * other. docs/subscribers.md is the guide.
 *
 * Keel provides this service, and any thread may call any function. */
#ifndef KEEL_EXT_CONTEXTS_H
#define KEEL_EXT_CONTEXTS_H

#include <keel/event.h>
#include <keel/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_CONTEXTS_SERVICE "keel.contexts/1"

/* The most contexts that one process can have, including the main context. Keel owns them and never
 * destroys one, so stop and reuse those that you have. */
#define KEEL_MAX_CONTEXTS 30

typedef struct keel_context keel_context;

typedef enum keel_sink {
    /* The trace on disk. It stores an event once, however many contexts want it there. */
    KEEL_SINK_TRACE = 0,
    /* Keel calls on_event at once, on the thread that records the event. A span arrives as a BEGIN
     * and an END, and any other event as a WHOLE. */
    KEEL_SINK_CALLBACK = 1,
    /* Keel calls on_batch later, usually on its own thread. A thread span arrives as one WHOLE. */
    KEEL_SINK_BATCH = 2
} keel_sink;

typedef struct keel_context_config {
    uint32_t size;
    uint32_t sink; /* keel_sink */
    /* Arrays of shell patterns, each ending with NULL, which Keel copies. A pattern is matched
     * against "KIND" and against "KIND:NAME", where NAME is the schema's name. Examples are
     * "ompt.*" and "hsa.api:hsa_amd_*". Without `include`, all events are included. */
    const char* const* include;
    const char* const* exclude;
    void* user;

    /* Receives one event, and may run on many threads at once. `slot` carries a value from a thread
     * span's BEGIN, where it is 0, to its END. If a span's BEGIN was delivered, so is its END, even
     * if the context has stopped in between. Events that a subscriber records go to the trace, but
     * not to any subscriber. */
    void (*on_event)(void* user, const keel_event* event, uint64_t* slot);

    /* Receives a batch of events, which are valid during the call. Calls for one context never
     * overlap. Each thread's events are in the order in which they ended. `dropped` is the number
     * of events lost since the previous call. */
    void (*on_batch)(void* user, const keel_event* const* events, size_t count, uint64_t dropped);
    size_t buffer_bytes;    /* the size of each thread's buffer; 0 means 256 KiB */
    size_t watermark_bytes; /* a delivery starts when a buffer holds this much; 0 means half */
    /* What a thread does when its buffer is full. With 0, it delivers the batch itself. With 1, it
     * drops the event and counts it in `dropped`. */
    uint32_t drop_when_full;
    uint32_t reserved;

    /* The rest is new in interface 1.2. */

    /* With 1, an async span always arrives as one WHOLE, when it ends and on the thread that ends
     * it. A span that is still open when the context stops never arrives. With 0, it arrives as its
     * plugin recorded it, which may be as a BEGIN and an END: see keel_occurrence. */
    uint32_t whole_async_spans;
    uint32_t reserved_2;
    /* While events are waiting, Keel's thread starts a delivery at least this often. A value under
     * 1 ms counts as 1 ms. With 0, events wait for the watermark, a flush or the exit. */
    uint64_t max_delay_ns;
} keel_context_config;

typedef struct keel_contexts {
    uint32_t size;
    /* Returns a new context, which is stopped. If the config is wrong or no context is left, it
     * prints a message and returns NULL. */
    keel_context* (*create)(const keel_host*, const keel_context_config*);
    /* Returns the main context, which writes the trace as the user's config says. It is running
     * from the start. */
    keel_context* (*main)(void);
    void (*start)(keel_context*);
    /* Stops the context. A callback that another thread is just entering may still run after this
     * returns. */
    void (*stop)(keel_context*);
    int (*is_running)(const keel_context*);
    /* Delivers, or writes to disk, every event that any thread recorded before the call. */
    void (*flush)(keel_context*);

    /* Sets keel_event.external_id in the events that the calling thread records for this context
     * from now on. The IDs form a stack for each thread, and all trace contexts share one stack.
     * `pop_external_id` returns the ID that it removed, or 0 if there was none. */
    void (*push_external_id)(keel_context*, uint64_t id);
    uint64_t (*pop_external_id)(keel_context*);

    /* These list the schemas that are registered so far, by the index in keel_event.type. `schema`
     * returns NULL past the last. */
    uint32_t (*schema_count)(void);
    const keel_schema* (*schema)(uint32_t type);
    /* Returns the text of an interned string, or NULL if the handle is unknown. */
    const char* (*string)(keel_string);
} keel_contexts;

#ifdef __cplusplus
}
#endif
#endif
