/* An event as a consumer receives it. A consumer is a subscriber inside the program, or an exporter
 * or analyser that reads the trace afterwards. The functions here only read their arguments, so any
 * thread may call them. */
#ifndef KEEL_EVENT_H
#define KEEL_EVENT_H

#include <keel/record.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

enum keel_event_flags {
    /* The span has not ended, or its end was lost. end_ns then equals begin_ns. */
    KEEL_EVENT_OPEN = 1 << 0,
    /* The KEEL_FIELD_AT_END fields have no values. */
    KEEL_EVENT_NO_END_VALUES = 1 << 1,
    /* The parent caused this event but does not enclose it, as a launch causes a kernel. A timeline
     * draws an arrow between them. */
    KEEL_EVENT_CAUSED = 1 << 2,
    /* No field has a value. This is the END of an async span that keeps the values of its BEGIN. */
    KEEL_EVENT_NO_VALUES = 1 << 3,
    /* The async span did end, but its times are unknown. KEEL_EVENT_OPEN is set too, and begin_ns
     * is when the work was submitted. New in interface 1.2. */
    KEEL_EVENT_UNTIMED = 1 << 4,
    /* The event has taken its name from an enclosing span with KEEL_FIELD_NAMES_WORK. Its fields
     * still hold its original name. Events are never renamed for a subscriber. New in interface
     * 1.2. */
    KEEL_EVENT_RENAMED = 1 << 5
};

/* Keel owns the event, its name and its values. They are valid only until the function that
 * received the event returns, so copy what you want to keep. */
typedef struct keel_event {
    uint32_t size;
    uint32_t phase; /* keel_phase; always WHOLE for an exporter */
    /* The schema stays valid, at the same address, as long as the process lives or the trace is
     * open. Get its fields with keel_schema_field, and do not index `fields` directly. */
    const keel_schema* schema;
    const char* name;
    /* One value for each field of the schema. Ask keel_event_has before reading one. KEEL_STRING
     * and KEEL_TEXT values are both in `text`, and may not be valid UTF-8. */
    const keel_value* values;
    keel_id id;
    keel_id parent; /* 0 for none */
    uint64_t begin_ns;
    uint64_t end_ns;
    uint64_t external_id; /* the innermost external ID pushed for this context, or 0 */
    uint32_t tid;
    uint32_t flags;   /* keel_event_flags */
    uint32_t process; /* an index for keel_trace.process; 0 for a subscriber */
    uint32_t type;    /* the schema's index; indices are small, consecutive and never change */
    uint64_t self_ns; /* for an exporter: a span's length, less the spans nested directly in it */
    uint32_t stack;   /* for keel_trace.stack; 0 if it has none, and always for a subscriber */
    uint32_t reserved;
} keel_event;

/* Returns a field of the schema. This works even if the schema was built with another version of
 * keel_field, which has another size. */
static inline const keel_field* keel_schema_field(const keel_schema* schema, uint32_t index) {
    return (const keel_field*)((const char*)schema->fields + (size_t)index * schema->fields->size);
}

/* Returns the index of the field with this name, or -1. */
static inline int keel_schema_find(const keel_schema* schema, const char* name) {
    for (uint32_t i = 0; i < schema->field_count; ++i)
        if (strcmp(keel_schema_field(schema, i)->name, name) == 0) return (int)i;
    return -1;
}

/* Returns the index of the field that says how many bytes an event moved, or -1. */
static inline int keel_schema_find_bytes(const keel_schema* schema) {
    for (uint32_t i = 0; i < schema->field_count; ++i)
        if (keel_schema_field(schema, i)->role == KEEL_ROLE_BYTES) return (int)i;
    return keel_schema_find(schema, "bytes");
}

/* Returns the name of an enum field's value, or NULL if the value has no name. */
static inline const char* keel_enum_name(const keel_field* field, uint64_t value) {
    for (const keel_enumerator* e = field->enumerators; e && e->name; ++e)
        if (e->value == value) return e->name;
    return NULL;
}

/* Returns nonzero if event->values[index] holds a value. */
static inline int keel_event_has(const keel_event* event, uint32_t index) {
    const uint32_t flags = keel_schema_field(event->schema, index)->flags;
    if (event->flags & KEEL_EVENT_NO_VALUES) return 0;
    if ((flags & KEEL_FIELD_AT_END) && (event->flags & KEEL_EVENT_NO_END_VALUES)) return 0;
    return !(flags & KEEL_FIELD_OPTIONAL) || event->values[index].u64 != KEEL_NONE;
}

#ifdef __cplusplus
}
#endif
#endif
