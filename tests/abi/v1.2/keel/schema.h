/* Schemas. A schema describes one kind of event: its shape, its fields and what it means. The
 * report and the exporters work from schemas alone, so they can show the events of any plugin.
 *
 *     static const keel_type* copy;
 *     static const keel_field fields[] = {KEEL_FIELD("bytes", KEEL_U64, .unit = "bytes")};
 *     static const keel_schema events[] = {
 *         KEEL_SCHEMA("copy", KEEL_SHAPE_SPAN, KEEL_FIELDS(fields), .handle = &copy)};
 *
 * The structs of Keel's interface start with a member `size`, which whoever fills the struct sets
 * to its sizeof. Later versions add members only at the end. To walk an array of such structs, step
 * by the `size` of its first element, since the array may come from another version. */
#ifndef KEEL_SCHEMA_H
#define KEEL_SCHEMA_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_COUNT_OF(array) ((uint32_t)(sizeof(array) / sizeof((array)[0])))

/* The most fields that one event can have. */
#define KEEL_MAX_FIELDS 128

/* Store this in keel_value.u64 to say that a KEEL_FIELD_OPTIONAL field has no value. It works for
 * every numeric type. */
#define KEEL_NONE UINT64_MAX

/* An event's correlation ID. It is unique in its process, is below 2^53, and is never 0. */
typedef uint64_t keel_id;

/* The handle of a string that keel_host.intern has stored. The handle 0 is the empty string. */
typedef uint64_t keel_string;

struct keel_list;

/* The value of one field. The field's type says which member holds it. */
typedef union keel_value {
    uint64_t u64;
    int64_t i64;
    double f64;
    const char* text;
    const struct keel_list* list;
} keel_value;

/* The value of a KEEL_FIELD_LIST field. */
typedef struct keel_list {
    size_t count;
    const keel_value* items;
} keel_list;

typedef enum keel_value_type {
    KEEL_U64 = 0,
    KEEL_I64 = 1,
    KEEL_F64 = 2,
    KEEL_BOOL = 3, /* u64: 0 or 1 */
    /* Text that repeats. Record a keel_string in `u64`; consumers get the text in `text`. */
    KEEL_STRING = 4,
    /* Text that varies. Keel copies it into the event, and takes NULL as the empty string. */
    KEEL_TEXT = 5
} keel_value_type;

/* A field's role says what its value stands for, and so how it is shown. */
typedef enum keel_role {
    KEEL_ROLE_PLAIN = 0,
    KEEL_ROLE_ENUM = 1,    /* shown by name, from `enumerators` */
    KEEL_ROLE_FLAGS = 2,   /* a set of bits, shown by name, from `enumerators` */
    KEEL_ROLE_ADDRESS = 3, /* a pointer or handle, shown in hexadecimal */
    KEEL_ROLE_CODE = 4,    /* a return address, shown as function, file and line */
    /* the keel_id of an event that led to this one, or 0; drawn as an arrow */
    KEEL_ROLE_LINK = 5,
    KEEL_ROLE_AGENT = 6,  /* a device's number, shown by name: see KEEL_SHAPE_DESCRIPTION */
    KEEL_ROLE_QUEUE = 7,  /* a hardware queue's number */
    KEEL_ROLE_STREAM = 8, /* the number of a stream, as the program sees it */
    KEEL_ROLE_VALUE = 9,  /* the reading of a counter */
    KEEL_ROLE_BYTES = 10  /* how much data the event moved; a field named "bytes" needs no role */
} keel_role;

enum keel_field_flags {
    /* The value is known only when the span ends, as a call's result is. Pass it to keel_end. */
    KEEL_FIELD_AT_END = 1 << 0,
    /* The value names the event. Text or an enum's name replaces the schema's name. A code address
     * is added to the schema's name. */
    KEEL_FIELD_LABEL = 1 << 1,
    /* The value puts the event on a track (a row of the timeline) other than its thread's. An
     * agent, queue or stream field selects the track of that agent, queue or stream. A text or enum
     * field selects a track with that name. */
    KEEL_FIELD_TRACK = 1 << 2,
    /* The value may be KEEL_NONE, which is shown as null. */
    KEEL_FIELD_OPTIONAL = 1 << 3,
    /* The value is a list of numbers or booleans, in keel_value.list. NULL is the empty list. */
    KEEL_FIELD_LIST = 1 << 4,
    /* Use this with KEEL_FIELD_LABEL on a thread span. Kernels that are launched inside the span
     * take its name, and so do parallel regions that its thread begins inside it. If such spans
     * nest, the innermost gives the name. See KEEL_EVENT_RENAMED. New in interface 1.2. */
    KEEL_FIELD_NAMES_WORK = 1 << 5
};

/* The name of one value of a KEEL_ROLE_ENUM field, or of one bit of a KEEL_ROLE_FLAGS field. */
typedef struct keel_enumerator {
    uint64_t value;
    const char* name; /* NULL ends the array */
} keel_enumerator;

/* One field of a schema. */
typedef struct keel_field {
    uint32_t size;
    uint32_t type; /* keel_value_type */
    const char* name;
    uint32_t role;    /* keel_role */
    uint32_t flags;   /* keel_field_flags */
    const char* unit; /* "bytes", "ns", "bytes/s", "%", ... or NULL */
    const keel_enumerator* enumerators;
} keel_field;

/* How an event lies in time, which decides the call that records it. */
typedef enum keel_shape {
    /* A span that begins and ends on one thread, and nests with that thread's other spans. Record
     * it with keel_begin and keel_end. */
    KEEL_SHAPE_SPAN = 0,
    /* A span that may overlap others, end on another thread or have times of its own. Record it
     * with keel_emit. */
    KEEL_SHAPE_ASYNC = 1,
    /* A single moment. Record it with keel_instant, or with keel_emit to give it a time. */
    KEEL_SHAPE_INSTANT = 2,
    /* An instant that has a KEEL_ROLE_VALUE field. A timeline draws the values as a graph. */
    KEEL_SHAPE_COUNTER = 3,
    /* A fact that other events refer to, such as a device or a loaded kernel. Record it with
     * keel_instant. It is never filtered or dropped, and it costs a system call. If its first field
     * has KEEL_ROLE_AGENT, the event's name becomes the name of that agent. */
    KEEL_SHAPE_DESCRIPTION = 4
} keel_shape;

/* What an event is. The report and the exporters treat all events of one meaning alike, whichever
 * plugin recorded them. For example, a GPU tracer that declares its kernels and copies gets every
 * GPU table and finding. */
typedef enum keel_meaning {
    /* Keel guesses the meaning from the kind, as it does for plugins and traces that are older than
     * meanings. Code that reads a trace never sees this value. */
    KEEL_MEANING_UNDECLARED = 0,
    /* The event has none of the meanings below. Such a span does not change its thread's state. */
    KEEL_MEANING_PLAIN = 1,

    /* These three are async spans of work on a GPU. The agent field that has KEEL_FIELD_TRACK says
     * which GPU, and the parent is the call that launched the work. In a copy, the other two agent
     * fields are the source and the destination, in that order. So are the first two address
     * fields. */
    KEEL_MEANING_KERNEL = 2,
    KEEL_MEANING_COPY = 3,
    KEEL_MEANING_FILL = 4, /* a memset */

    /* A wait for other ranks: either a call on a thread, or a kernel on a GPU. */
    KEEL_MEANING_COMMUNICATION = 5,

    /* These are spans on a thread. The innermost open one decides what state the thread is in. */
    KEEL_MEANING_CALL = 6,                 /* a call into a GPU's runtime */
    KEEL_MEANING_CODE_LOAD = 7,            /* a call that loads GPU code */
    KEEL_MEANING_COMMUNICATION_SET_UP = 8, /* a call that starts or ends communication */
    KEEL_MEANING_GPU_WAIT = 9,
    KEEL_MEANING_THREAD_WAIT = 10, /* for other threads, as at a barrier */
    KEEL_MEANING_TASK_WAIT = 11,
    KEEL_MEANING_LOCK_WAIT = 12,
    KEEL_MEANING_SYSTEM_WAIT = 13, /* for the operating system, as in a read or a sleep */
    KEEL_MEANING_REGION = 14,      /* a parallel region, on the thread that began it */
    KEEL_MEANING_WORK = 15,        /* the program's own code, run by a runtime: a task */

    /* A span that covers the life of a thread. It says nothing about where the thread's time
     * went. */
    KEEL_MEANING_LIFETIME = 16,
    /* A span, or a moment, that the program named. */
    KEEL_MEANING_RANGE = 17,
    KEEL_MEANING_MARK = 18,
    /* An async span during which the process recorded nothing. Use the second if the program itself
     * ended the pause. Keel then knows that the main thread is not inside a span whose begin was
     * missed. */
    KEEL_MEANING_PAUSE = 19,
    KEEL_MEANING_PAUSE_ENDED_BY_PROGRAM = 20,

    /* A description of a GPU that the process can use; its first field is the agent. */
    KEEL_MEANING_GPU = 21,
    /* A counter whose parent is the kernel that it measured. */
    KEEL_MEANING_KERNEL_COUNTER = 22,
    /* GPU memory is allocated or freed. */
    KEEL_MEANING_ALLOCATION = 23,
    /* The runtime changes a queue's scratch memory. */
    KEEL_MEANING_SCRATCH = 24
} keel_meaning;

/* Whether each event also records its thread's call stack, native and Python, so that the report
 * can name the line that caused the event. Taking a stack costs about a microsecond.
 *
 * An async span gets the stack of its BEGIN. An event inside a KEEL_MEANING_CALL span that has a
 * stack shares that stack, at no cost. */
typedef enum keel_stack_use {
    KEEL_STACK_NEVER = 0,
    KEEL_STACK_ALWAYS = 1,
    /* For very frequent events. Keel reuses a stack for about 0.2 ms, for events that are recorded
     * at the same stack depth. If the first field has KEEL_ROLE_CODE, its value must be the same
     * too. */
    KEEL_STACK_SPARINGLY = 2
} keel_stack_use;

struct keel_type;

/* Describes one kind of event. The plugin owns the schema. Keel does not copy it, so the schema and
 * all that it points to must stay valid until the process ends. */
typedef struct keel_schema {
    uint32_t size;
    uint32_t shape; /* keel_shape */
    /* The kind, without the plugin's prefix. Keel adds the prefix, so "copy" in a plugin with the
     * prefix "hsa" is "hsa.copy" in the schema that consumers see. Several schemas may share a
     * kind. */
    const char* kind;
    /* The name of each event, unless a KEEL_FIELD_LABEL field gives one. With NULL, the name is the
     * kind without its prefix. */
    const char* name;
    const char* help;
    const keel_field* fields;
    uint32_t field_count;
    uint32_t reserved;
    /* Puts every event on the track with this name. With NULL, an event goes where its
     * KEEL_FIELD_TRACK fields say, or else on its thread. */
    const char* track;
    /* Before the plugin starts, Keel stores here the handle to pass to the recording calls. May be
     * NULL. */
    const struct keel_type** handle;

    /* The rest is new in interface 1.2. */
    uint32_t meaning; /* keel_meaning */
    uint32_t stack;   /* keel_stack_use */
    /* Exceptions to `meaning`, or NULL. Each entry is a meaning and a shell pattern, as in
     * {{KEEL_MEANING_GPU_WAIT, "npuWait*"}, {0}}, and the first entry that matches applies. The
     * patterns are matched against the event's name. If `case_field` names an enum or boolean
     * field, they are matched against the name of that field's value instead. */
    const keel_enumerator* cases;
    const char* case_field;
} keel_schema;

/* For C: KEEL_FIELD("bytes", KEEL_U64, .unit = "bytes") */
#define KEEL_FIELD(field_name, ...) \
    {.size = sizeof(keel_field), .name = (field_name), .type = __VA_ARGS__}
/* For C: KEEL_SCHEMA("copy", KEEL_SHAPE_SPAN, KEEL_FIELDS(copy_fields), .handle = &copy) */
#define KEEL_SCHEMA(schema_kind, ...) \
    {.size = sizeof(keel_schema), .kind = (schema_kind), .shape = __VA_ARGS__}
#define KEEL_FIELDS(array) .fields = (array), .field_count = KEEL_COUNT_OF(array)

#ifdef __cplusplus
}
#endif
#endif
