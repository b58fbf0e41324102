/* The calls that record events.
 *
 *     const keel_value values[] = {{.text = path}};
 *     const keel_id id = keel_begin(open_type, values);
 *     do_the_work();
 *     keel_end(open_type, id, NULL);
 *
 * Any thread may make these calls at any time. They take no lock, allocate nothing and make no
 * system call for each event, and they leave errno unchanged. Keel copies `values`, with any text,
 * before the call returns, so the caller keeps ownership.
 *
 * A signal handler or a shim can make such a call while its thread is already inside Keel. That
 * call is ignored or counted as lost, and returns 0. docs/shims.md lists the cases. */
#ifndef KEEL_RECORD_H
#define KEEL_RECORD_H

#include <keel/schema.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Pass this as a parent to mean the innermost span that is open on the calling thread, if any. */
#define KEEL_PARENT_CURRENT ((keel_id)0)
/* Pass this as a parent to give the event no parent, even inside a span. */
#define KEEL_PARENT_NONE ((keel_id)UINT64_MAX)

/* The time of an event: a value from keel_host.ticks, or KEEL_NOW to have Keel read the clock. Pass
 * the same value to several calls to give their events the same time. */
typedef uint64_t keel_ticks;
#define KEEL_NOW ((keel_ticks)0)

typedef enum keel_phase {
    KEEL_PHASE_WHOLE = 0, /* an instant, or a complete span with both of its times */
    KEEL_PHASE_BEGIN = 1,
    KEEL_PHASE_END = 2
} keel_phase;

/* The ID, parent, times and thread of an event for keel_emit. Use it when these are not simply
 * those of the calling thread at this moment, as for a kernel that ran on a GPU.
 *
 * There are two ways to record an async span:
 * - Emit one KEEL_PHASE_WHOLE when the work is over.
 * - Emit a KEEL_PHASE_BEGIN, and later, from any thread, a KEEL_PHASE_END with the same ID. If the
 *   process dies in between, the trace shows the span as unfinished.
 *
 * An END may correct its BEGIN. If it has a begin_ns, a parent, a thread or values, they replace
 * those of the BEGIN.
 *
 * From interface 1.2, an END may set end_ns to KEEL_NONE to say that the work is over but could not
 * be timed. The event then has the flag KEEL_EVENT_UNTIMED. */
typedef struct keel_occurrence {
    uint32_t size;
    uint32_t phase;    /* keel_phase */
    keel_id id;        /* from keel_host.new_id or from the BEGIN; 0 asks for a new ID */
    keel_id parent;    /* for an END, 0 keeps the parent of the BEGIN */
    uint64_t begin_ns; /* CLOCK_BOOTTIME; 0 means now, but in an END keeps the BEGIN's time */
    uint64_t end_ns;   /* CLOCK_BOOTTIME; 0 means now */
    /* The thread that caused the event. 0 means the calling thread, but in an END it keeps the
     * BEGIN's thread. */
    uint32_t tid;
    uint32_t reserved;
} keel_occurrence;

/* The handle through which a schema's events are recorded. Keel owns it, and it stays valid until
 * the process ends. Call the functions below instead of its members. */
typedef struct keel_type {
    uint32_t size;
    uint32_t enabled; /* not 0 while some context wants these events */
    keel_id (*begin)(const struct keel_type*, const keel_value*, keel_id parent, keel_ticks);
    void (*end)(const struct keel_type*, const keel_value*, keel_id id, keel_ticks);
    keel_id (*instant)(const struct keel_type*, const keel_value*, keel_id parent, keel_ticks);
    keel_id (*emit)(const struct keel_type*, const keel_value*, const keel_occurrence*);
} keel_type;

/* Returns nonzero if an event of this type would be recorded now. The recording calls check this
 * themselves, so you need it only to avoid computing costly values. */
static inline int keel_enabled(const keel_type* type) {
    return __atomic_load_n(&type->enabled, __ATOMIC_RELAXED) != 0;
}

/* Begins a span on the calling thread. `values` holds one value for each field that is not
 * KEEL_FIELD_AT_END, in the schema's order. Returns the span's ID, or 0 if no context wants the
 * event. */
static inline keel_id keel_begin_at(const keel_type* type, const keel_value* values, keel_id parent,
                                    keel_ticks ticks) {
    return keel_enabled(type) ? type->begin(type, values, parent, ticks) : 0;
}
/* As keel_begin_at, at the present time and with the innermost open span as the parent. */
static inline keel_id keel_begin(const keel_type* type, const keel_value* values) {
    return keel_begin_at(type, values, KEEL_PARENT_CURRENT, KEEL_NOW);
}

/* Ends the span `id`, and any span that is still open inside it. Call it on the thread that began
 * the span. `values` holds one value for each KEEL_FIELD_AT_END field.
 *
 * The call does nothing if `id` is 0 or is not open on this thread. If `ticks` is earlier than the
 * thread's previous event, the span ends at the time of that event. */
static inline void keel_end_at(const keel_type* type, keel_id id, const keel_value* values,
                               keel_ticks ticks) {
    if (id != 0) type->end(type, values, id, ticks);
}
/* As keel_end_at, at the present time. */
static inline void keel_end(const keel_type* type, keel_id id, const keel_value* values) {
    keel_end_at(type, id, values, KEEL_NOW);
}

/* Records an instant, a counter reading or a description. `values` holds one value for every field.
 * Returns the event's ID, or 0 if no context wants the event. */
static inline keel_id keel_instant_at(const keel_type* type, const keel_value* values,
                                      keel_id parent, keel_ticks ticks) {
    return keel_enabled(type) ? type->instant(type, values, parent, ticks) : 0;
}
/* As keel_instant_at, at the present time and with the innermost open span as the parent. */
static inline keel_id keel_instant(const keel_type* type, const keel_value* values) {
    return keel_instant_at(type, values, KEEL_PARENT_CURRENT, KEEL_NOW);
}

/* Records an async span, or an instant or counter reading that has a time of its own. Returns the
 * event's ID, or 0 if no context wants the event.
 *
 * `values` holds one value for every field, whatever the phase. A BEGIN does not read the values of
 * KEEL_FIELD_AT_END fields. An END may pass NULL to keep the values of its BEGIN.
 *
 * Emit an END only if its BEGIN returned an ID other than 0. The END is recorded even if recording
 * was paused in between.
 *
 * Some runtimes report work only after it is done, and recording may be paused by then. To report
 * work that was queued while keel_enabled was true, emit an END with its values and ID 0. It is
 * recorded as a complete span even while paused. */
static inline keel_id keel_emit(const keel_type* type, const keel_occurrence* occurrence,
                                const keel_value* values) {
    return keel_enabled(type) || occurrence->phase == KEEL_PHASE_END
               ? type->emit(type, values, occurrence)
               : 0;
}

#ifdef __cplusplus
}
#endif
#endif
