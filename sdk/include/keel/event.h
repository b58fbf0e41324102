/* An event as a consumer sees it: a subscriber in the program, or an exporter afterwards. */
#ifndef KEEL_EVENT_H
#define KEEL_EVENT_H

#include <keel/record.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

enum keel_event_flags {
    /* The span has not ended, or its end was lost; end_ns equals begin_ns. */
    KEEL_EVENT_OPEN = 1 << 0,
    /* The KEEL_FIELD_AT_END fields have no values. */
    KEEL_EVENT_NO_END_VALUES = 1 << 1,
    /* The parent caused this event from elsewhere, rather than enclosing it: an arrow. */
    KEEL_EVENT_CAUSED = 1 << 2,
    /* No field has a value: the END of an async span that keeps the values of its BEGIN. */
    KEEL_EVENT_NO_VALUES = 1 << 3,
    /* With KEEL_EVENT_OPEN: the async span did end, but nobody knows when it ran. begin_ns is when
     * it was asked for. New in interface 1.2. */
    KEEL_EVENT_UNTIMED = 1 << 4,
    /* Its name is that of a span with KEEL_FIELD_NAMES_WORK, and its fields still hold its own. A
     * subscriber sees no event renamed. New in interface 1.2. */
    KEEL_EVENT_RENAMED = 1 << 5
};

/* Valid, with its name and values, until the function that received it returns. */
typedef struct keel_event {
    uint32_t size;
    uint32_t phase; /* keel_phase; always WHOLE for an exporter */
    /* Stays valid, and at one address, for as long as the process or the open trace. Its fields
     * can be indexed as a plain array only through keel_schema_field. */
    const keel_schema* schema;
    const char* name;
    /* One for each field of the schema. KEEL_STRING and KEEL_TEXT values are both in `text`, and
     * need not be valid UTF-8. */
    const keel_value* values;
    keel_id id;
    keel_id parent; /* 0 for none */
    uint64_t begin_ns;
    uint64_t end_ns;
    uint64_t external_id; /* the innermost that was pushed for this consumer's context, or 0 */
    uint32_t tid;
    uint32_t flags;   /* keel_event_flags */
    uint32_t process; /* an index for keel_trace.process; 0 for a subscriber */
    uint32_t type;    /* the schema's index: small, dense and fixed */
    uint64_t self_ns; /* for an exporter: a span's length, less the spans nested directly in it */
    uint32_t stack;   /* for keel_trace.stack; 0 if it has none, and always for a subscriber */
    uint32_t reserved;
} keel_event;

static inline const keel_field* keel_schema_field(const keel_schema* schema, uint32_t index) {
    return (const keel_field*)((const char*)schema->fields + (size_t)index * schema->fields->size);
}

/* The index of the field with this name, or -1. */
static inline int keel_schema_find(const keel_schema* schema, const char* name) {
    for (uint32_t i = 0; i < schema->field_count; ++i)
        if (strcmp(keel_schema_field(schema, i)->name, name) == 0) return (int)i;
    return -1;
}

/* The index of the field that says how many bytes an event moved, or -1. */
static inline int keel_schema_find_bytes(const keel_schema* schema) {
    for (uint32_t i = 0; i < schema->field_count; ++i)
        if (keel_schema_field(schema, i)->role == KEEL_ROLE_BYTES) return (int)i;
    return keel_schema_find(schema, "bytes");
}

/* The name of an enum's value, or NULL if it has none. */
static inline const char* keel_enum_name(const keel_field* field, uint64_t value) {
    for (const keel_enumerator* e = field->enumerators; e && e->name; ++e)
        if (e->value == value) return e->name;
    return NULL;
}

/* Whether event->values[index] holds a value. */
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
