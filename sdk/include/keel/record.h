/* Recording events. Any thread may make these calls at any time. They take no lock, allocate
 * nothing and make no system call per event, and they keep errno. `values` is read before the call
 * returns. A call that re-enters Keel, from a signal handler or through a shim, is ignored or
 * counted as lost, and returns 0: docs/shims.md has the cases. */
#ifndef KEEL_RECORD_H
#define KEEL_RECORD_H

#include <keel/schema.h>

#ifdef __cplusplus
extern "C" {
#endif

/* As a parent: the innermost span that is open on the calling thread, if any. */
#define KEEL_PARENT_CURRENT ((keel_id)0)
/* As a parent: none, even inside a span. */
#define KEEL_PARENT_NONE ((keel_id)UINT64_MAX)

/* A reading of keel_host.ticks, or KEEL_NOW. Passing one lets several events share a reading. */
typedef uint64_t keel_ticks;
#define KEEL_NOW ((keel_ticks)0)

typedef enum keel_phase {
    KEEL_PHASE_WHOLE = 0, /* an instant, or a span from its begin to its end */
    KEEL_PHASE_BEGIN = 1,
    KEEL_PHASE_END = 2
} keel_phase;

/* An event that does not follow the calling thread's nesting or clock.
 *
 * A span is either one WHOLE, or a BEGIN and then, from any thread, an END with the same ID. The
 * second form shows as open if the process dies in between. An END replaces what its BEGIN said
 * with whatever it states itself: begin_ns, a parent, a thread, and values. From interface 1.2, an
 * END whose end_ns is KEEL_NONE says that the work is over but was not timed: KEEL_EVENT_UNTIMED.
 */
typedef struct keel_occurrence {
    uint32_t size;
    uint32_t phase;    /* keel_phase */
    keel_id id;        /* from keel_host.new_id, or from the BEGIN; 0 for a fresh one */
    keel_id parent;    /* for an END, 0 keeps the parent of the BEGIN */
    uint64_t begin_ns; /* CLOCK_BOOTTIME; 0 for now, and for an END "as the BEGIN said" */
    uint64_t end_ns;   /* CLOCK_BOOTTIME; 0 for now */
    uint32_t tid;      /* the thread that caused it; 0 for the caller, or that of the BEGIN */
    uint32_t reserved;
} keel_occurrence;

/* The handle of a registered schema; it lives as long as the process. Use the functions below. */
typedef struct keel_type {
    uint32_t size;
    uint32_t enabled; /* not 0 while some context wants these events */
    keel_id (*begin)(const struct keel_type*, const keel_value*, keel_id parent, keel_ticks);
    void (*end)(const struct keel_type*, const keel_value*, keel_id id, keel_ticks);
    keel_id (*instant)(const struct keel_type*, const keel_value*, keel_id parent, keel_ticks);
    keel_id (*emit)(const struct keel_type*, const keel_value*, const keel_occurrence*);
} keel_type;

/* Whether anything would be recorded. Ask first if the values are costly to get. */
static inline int keel_enabled(const keel_type* type) {
    return __atomic_load_n(&type->enabled, __ATOMIC_RELAXED) != 0;
}

/* Opens a span on this thread. `values` holds the fields that are not KEEL_FIELD_AT_END, in the
 * schema's order. Returns the span's ID, or 0 if no context wants it. */
static inline keel_id keel_begin_at(const keel_type* type, const keel_value* values, keel_id parent,
                                    keel_ticks ticks) {
    return keel_enabled(type) ? type->begin(type, values, parent, ticks) : 0;
}
static inline keel_id keel_begin(const keel_type* type, const keel_value* values) {
    return keel_begin_at(type, values, KEEL_PARENT_CURRENT, KEEL_NOW);
}

/* Closes the span `id`, on the thread that opened it, and any span still open inside it. `values`
 * holds the KEEL_FIELD_AT_END fields. An ID that is 0 or not open on this thread is ignored. A
 * time before the thread's previous event counts as the time of that event. */
static inline void keel_end_at(const keel_type* type, keel_id id, const keel_value* values,
                               keel_ticks ticks) {
    if (id != 0) type->end(type, values, id, ticks);
}
static inline void keel_end(const keel_type* type, keel_id id, const keel_value* values) {
    keel_end_at(type, id, values, KEEL_NOW);
}

/* Records an instant, a counter reading or a description, with every field in `values`. Returns
 * its ID, or 0 if no context wants it. */
static inline keel_id keel_instant_at(const keel_type* type, const keel_value* values,
                                      keel_id parent, keel_ticks ticks) {
    return keel_enabled(type) ? type->instant(type, values, parent, ticks) : 0;
}
static inline keel_id keel_instant(const keel_type* type, const keel_value* values) {
    return keel_instant_at(type, values, KEEL_PARENT_CURRENT, KEEL_NOW);
}

/* Records an async span, or an instant or counter reading with a time of its own. `values` holds
 * every field, in every phase; a BEGIN's KEEL_FIELD_AT_END values are not read, and an END may
 * pass NULL to keep the values of its BEGIN. Returns the ID, or 0 if no context wants the event.
 * Emit an END only if its BEGIN returned an ID: the trace takes it even if it stopped meanwhile.
 * An END with values and an ID of 0 is a WHOLE that the trace takes likewise: it is for work that
 * is reported late, and was queued while keel_enabled held. */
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
