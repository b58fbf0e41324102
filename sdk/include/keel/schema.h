/* What a plugin's events look like. A schema is all that a report or an exporter needs to show a
 * plugin it has never met.
 *
 * Every struct of the Keel interface starts with its own size and only ever grows at the end. An
 * array of such structs is walked in steps of its first element's size. */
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

/* "No value", in a KEEL_FIELD_OPTIONAL field of any numeric type: store it in keel_value.u64. */
#define KEEL_NONE UINT64_MAX

/* A correlation ID: unique in its process, below 2^53, and never 0. */
typedef uint64_t keel_id;

/* A string that keel_host.intern has stored. 0 is the empty string. */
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

typedef struct keel_list {
    size_t count;
    const keel_value* items;
} keel_list;

typedef enum keel_value_type {
    KEEL_U64 = 0,
    KEEL_I64 = 1,
    KEEL_F64 = 2,
    KEEL_BOOL = 3,   /* u64: 0 or 1 */
    KEEL_STRING = 4, /* For text that repeats. Given as a keel_string in u64; consumers get text. */
    KEEL_TEXT = 5    /* For text that varies. Copied into the event; NULL is the empty string. */
} keel_value_type;

/* What a value means. */
typedef enum keel_role {
    KEEL_ROLE_PLAIN = 0,
    KEEL_ROLE_ENUM = 1,    /* shown by name, from `enumerators` */
    KEEL_ROLE_FLAGS = 2,   /* a set of bits, shown by name, from `enumerators` */
    KEEL_ROLE_ADDRESS = 3, /* a pointer or handle, shown in hexadecimal */
    KEEL_ROLE_CODE = 4,    /* a return address, shown as function, file and line */
    KEEL_ROLE_LINK = 5,    /* the keel_id of an event that this one follows from, or 0: an arrow */
    KEEL_ROLE_AGENT = 6,   /* a device's number, shown by name: see KEEL_SHAPE_DESCRIPTION */
    KEEL_ROLE_QUEUE = 7,   /* a hardware queue's number */
    KEEL_ROLE_STREAM = 8,  /* the number of a stream, as the program sees it */
    KEEL_ROLE_VALUE = 9,   /* the reading of a counter */
    KEEL_ROLE_BYTES = 10   /* how much data the event moved; a field named "bytes" needs no role */
} keel_role;

enum keel_field_flags {
    /* Known only when the span ends, like a call's result. */
    KEEL_FIELD_AT_END = 1 << 0,
    /* Names the event. Text and enums replace the schema's name; code is added to it. */
    KEEL_FIELD_LABEL = 1 << 1,
    /* Places the event on a track other than its thread: an agent, a queue, a stream or, for a
     * text or enum field, a track of that name. */
    KEEL_FIELD_TRACK = 1 << 2,
    /* May hold KEEL_NONE, which is shown as null. */
    KEEL_FIELD_OPTIONAL = 1 << 3,
    /* keel_value.list, of numbers or booleans. NULL is the empty list. */
    KEEL_FIELD_LIST = 1 << 4,
    /* For a label of a thread span. The span's name also becomes that of the kernels which are
     * launched inside it, and of the parallel regions which its thread begins there: see
     * KEEL_EVENT_RENAMED. The innermost such span decides. New in interface 1.2. */
    KEEL_FIELD_NAMES_WORK = 1 << 5
};

typedef struct keel_enumerator {
    uint64_t value;
    const char* name; /* NULL ends the array */
} keel_enumerator;

typedef struct keel_field {
    uint32_t size;
    uint32_t type; /* keel_value_type */
    const char* name;
    uint32_t role;    /* keel_role */
    uint32_t flags;   /* keel_field_flags */
    const char* unit; /* "bytes", "ns", "bytes/s", "%", ... or NULL */
    const keel_enumerator* enumerators;
} keel_field;

typedef enum keel_shape {
    /* Begins and ends on one thread and nests there: keel_begin and keel_end. */
    KEEL_SHAPE_SPAN = 0,
    /* May overlap others, end on another thread or bring its own times: keel_emit. */
    KEEL_SHAPE_ASYNC = 1,
    /* A moment: keel_instant, or keel_emit to give it a time. */
    KEEL_SHAPE_INSTANT = 2,
    /* An instant with a KEEL_ROLE_VALUE field, drawn as a graph. */
    KEEL_SHAPE_COUNTER = 3,
    /* A fact that other events rely on, such as a device or a loaded kernel: keel_instant. It is
     * never filtered or dropped and costs a system call. If its first field has KEEL_ROLE_AGENT,
     * the event's name becomes that agent's name. */
    KEEL_SHAPE_DESCRIPTION = 4
} keel_shape;

/* What an event is. The report and the exporters treat all events of one meaning alike, whichever
 * plugin recorded them. For example, a GPU tracer that declares its kernels and copies gets every
 * GPU table and finding. */
typedef enum keel_meaning {
    /* Keel guesses from the kind, as it must for plugins and traces that predate meanings. A
     * reader of a trace never sees this value. */
    KEEL_MEANING_UNDECLARED = 0,
    /* None of the others. Such a span leaves its thread in the state that it was in. */
    KEEL_MEANING_PLAIN = 1,

    /* Async spans on a GPU, which is their agent field with KEEL_FIELD_TRACK. Their parent is the
     * call that launched them. A copy's other two agent fields, and its first two address fields,
     * are its source and its destination. */
    KEEL_MEANING_KERNEL = 2,
    KEEL_MEANING_COPY = 3,
    KEEL_MEANING_FILL = 4, /* a memset */

    /* On a thread, a call that waits for other ranks. On a GPU, a kernel that does. */
    KEEL_MEANING_COMMUNICATION = 5,

    /* Spans on a thread. The innermost one decides the thread's state. */
    KEEL_MEANING_CALL = 6,                 /* into a GPU's runtime */
    KEEL_MEANING_CODE_LOAD = 7,            /* a call that loads GPU code */
    KEEL_MEANING_COMMUNICATION_SET_UP = 8, /* a call that starts or ends communication */
    KEEL_MEANING_GPU_WAIT = 9,
    KEEL_MEANING_THREAD_WAIT = 10, /* for other threads, as at a barrier */
    KEEL_MEANING_TASK_WAIT = 11,
    KEEL_MEANING_LOCK_WAIT = 12,
    KEEL_MEANING_SYSTEM_WAIT = 13, /* for the operating system, as in a read or a sleep */
    KEEL_MEANING_REGION = 14,      /* a parallel region, on the thread that began it */
    KEEL_MEANING_WORK = 15,        /* the program's own code, run by a runtime: a task */

    /* The life of a thread, which says nothing of where its time went. */
    KEEL_MEANING_LIFETIME = 16,
    /* A span, or a moment, that the program named. */
    KEEL_MEANING_RANGE = 17,
    KEEL_MEANING_MARK = 18,
    /* An async span in which the process recorded nothing. If the program itself ended the pause,
     * its main thread is known not to be inside a span that was missed. */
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

/* Whether each event records the call stack of its thread, native and Python, so that the report
 * can name the line that caused it. That takes about a microsecond. An async span has the stack of
 * its BEGIN. An event inside a KEEL_MEANING_CALL that has a stack shares it, at no cost. */
typedef enum keel_stack_use {
    KEEL_STACK_NEVER = 0,
    KEEL_STACK_ALWAYS = 1,
    /* For very frequent events. For about 0.2 ms, one stack serves the events that are recorded at
     * the same depth of the stack and, if the first field has KEEL_ROLE_CODE, with the same code.
     */
    KEEL_STACK_SPARINGLY = 2
} keel_stack_use;

struct keel_type;

/* Keel keeps pointers to a schema and to all that it names: they must outlive the process. */
typedef struct keel_schema {
    uint32_t size;
    uint32_t shape; /* keel_shape */
    /* "copy" in a plugin with the prefix "hsa" is the kind "hsa.copy", which is what consumers
     * see here. Several schemas may share a kind. */
    const char* kind;
    /* The events' name unless a field is their label. NULL: the kind, without its prefix. */
    const char* name;
    const char* help;
    const keel_field* fields;
    uint32_t field_count;
    uint32_t reserved;
    /* Puts every event on the track of this name. NULL: on its thread, or where its fields say. */
    const char* track;
    /* Keel stores the handle for recording here, before the plugin starts. May be NULL. */
    const struct keel_type** handle;

    /* The rest is new in interface 1.2. */
    uint32_t meaning; /* keel_meaning */
    uint32_t stack;   /* keel_stack_use */
    /* Where some events of the schema mean something else, or NULL. For example,
     * {{KEEL_MEANING_GPU_WAIT, "npuWait*"}, {0}}: each is a meaning and a shell pattern, and the
     * first that matches holds. The patterns are tried on the event's name or, if `case_field`
     * names an enum or boolean field, on the name of that field's value. */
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
