/* Analysers. A plugin that provides "keel.analysis/1" adds tables and findings to the summary, the
 * report, its JSON and its page, and to `keel diff`. It runs in the keel command and is not
 * started. docs/analysers.md shows one.
 *
 * An analysis has two steps. First each process is analysed on its own: the analyser sees its
 * events and states, adds rows to tables, and claims the stretches of time that a fault cost. Keel
 * merges the rows of all processes by the rules of their columns, perhaps on another machine. Then
 * `conclude` reads the merged tables, and turns claims into findings.
 *
 * Several processes may be analysed at once, on different threads, so keep all state in the object
 * that `begin_process` makes. Keel may also drop such an object half way and start again. */
#ifndef KEEL_EXT_ANALYSIS_H
#define KEEL_EXT_ANALYSIS_H

#include <keel/ext/exporter.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_ANALYSIS_SERVICE "keel.analysis/1"

/* ---- Time ---- */

/* At each moment a thread or a GPU is in exactly one of these. Later versions may add more. */
typedef enum keel_state {
    /* Paused, lost, before a thread's first span or after its last. Nobody's work or idleness. */
    KEEL_STATE_NOT_RECORDED = 0,
    KEEL_STATE_COMPUTING = 1,
    KEEL_STATE_OVERHEAD = 2, /* inside a runtime, and not known to wait */
    KEEL_STATE_WAITING_FOR_GPU = 3,
    KEEL_STATE_WAITING_FOR_THREAD = 4,
    KEEL_STATE_WAITING_FOR_TASK = 5,
    KEEL_STATE_WAITING_FOR_LOCK = 6,
    KEEL_STATE_WAITING_FOR_RANK = 7,
    KEEL_STATE_WAITING_FOR_SYSTEM = 8,
    /* Where a GPU does several things at once, the first of these that applies is its state. */
    KEEL_STATE_GPU_KERNEL = 9,
    KEEL_STATE_GPU_COMMUNICATION = 10,
    KEEL_STATE_GPU_COPY = 11, /* or a fill */
    KEEL_STATE_GPU_IDLE = 12,
    KEEL_STATE_COUNT = 13
} keel_state;

#define KEEL_STATE_BIT(state) ((uint32_t)1 << (state))

/* A stretch of one state. Those of a thread, and those of a GPU, come in the order of time. */
typedef struct keel_stretch {
    uint32_t size;
    uint32_t state; /* keel_state */
    uint64_t begin_ns;
    uint64_t end_ns;
    uint64_t agent; /* the GPU, or KEEL_NONE for a thread */
    uint32_t tid;   /* the thread, or 0 for a GPU */
    uint32_t reserved;
} keel_stretch;

/* What the model of time knows of an event. */
typedef struct keel_moment {
    uint32_t size;
    uint32_t meaning; /* keel_meaning, with the schema's cases applied */
    /* 1 if the event lies outside the window of --from and --to: see KEEL_WANT_OUTSIDE. */
    uint32_t is_outside;
    /* For a thread span, a small number that stands for its thread in this process. */
    uint32_t thread;
    /* When the span began or ended, within the window. One that never ended ends with its process.
     */
    uint64_t now_ns;
    /* For a thread span, how long its thread has been in each keel_state up to now; else NULL. The
     * difference between a span's begin and its end says where its time went. */
    const uint64_t* thread_ns;
    /* The event with its own times, which the window has not cut. */
    const keel_event* whole;
} keel_moment;

/* ---- Links between ranks, for the critical path ---- */

typedef enum keel_exchange_kind {
    KEEL_EXCHANGE_UNKNOWN = 0, /* a wait for ranks that cannot be told: its time is uncertain */
    /* Sends and receives with the same ranks, group and tag match in the order of posting. */
    KEEL_EXCHANGE_SEND = 1,
    KEEL_EXCHANGE_RECEIVE = 2,
    /* The rest are collective. Those with the same group and tag match. */
    KEEL_EXCHANGE_ALL = 3,  /* no member is done before all have arrived */
    KEEL_EXCHANGE_SOME = 4, /* a member waited for the last that arrived before it was done */
    KEEL_EXCHANGE_FROM_ROOT =
        5,                   /* as SOME, but a root that came late is what a member waited for */
    KEEL_EXCHANGE_SET_UP = 6 /* as SOME, but its waits are no fault of the program's */
} keel_exchange_kind;

/* One rank's side of a message or a collective. Its times are those of keel_moment.whole. */
typedef struct keel_exchange {
    uint32_t size;
    uint32_t kind;    /* keel_exchange_kind */
    uint64_t group;   /* such as a communicator; the same number in each rank */
    uint64_t tag;     /* for a collective, its place in the group's order */
    uint64_t peer;    /* the other rank, or the root, as in keel_process.rank */
    uint64_t members; /* of a collective; 0 for all ranks of the job */
    uint64_t bytes;
    /* The call that started it: when it began, its thread, and its keel_event.stack. */
    uint64_t posted_ns;
    uint32_t posting_tid;
    uint32_t posting_stack;
    /* The call that waited for it. Both times are 0 if none did. */
    uint64_t wait_begin_ns;
    uint64_t wait_end_ns;
    uint32_t waiting_tid;
    uint32_t waiting_stack;
    const char* waiting_name; /* one address must hold one text, for the whole process */
} keel_exchange;

/* ---- Tables ---- */

/* How a column reads in text. JSON always has the plain value. */
typedef enum keel_unit {
    KEEL_UNIT_TEXT = 0,    /* never shortened */
    KEEL_UNIT_NAME = 1,    /* shortened to fit */
    KEEL_UNIT_COUNT = 2,   /* 12,345 */
    KEEL_UNIT_NUMBER = 3,  /* four significant digits */
    KEEL_UNIT_NS = 4,      /* 1.25 ms */
    KEEL_UNIT_BYTES = 5,   /* 4.00 MiB */
    KEEL_UNIT_FRACTION = 6 /* 0.25 reads 25.0% */
} keel_unit;

/* Rows whose KEEL_MERGE_KEY cells are equal become one row. This says what its other cells hold. */
typedef enum keel_merge {
    KEEL_MERGE_KEY = 0,
    KEEL_MERGE_SUM = 1,
    KEEL_MERGE_MIN = 2,
    KEEL_MERGE_MAX = 3,
    KEEL_MERGE_LIST = 4,   /* the different texts, sorted, with commas between them */
    KEEL_MERGE_AT_MAX = 5, /* the cell of the row that had the most in column `of` */
    /* As a sum, but each cell is one duration, and Keel keeps their histogram. One in a table. */
    KEEL_MERGE_DURATIONS = 6,

    /* Keel works out the rest after merging. A row that is added has no cells for them. */
    KEEL_MERGE_PERCENTILE = 7, /* of the durations: 0 is the least, 0.5 the median, 1 the most */
    KEEL_MERGE_DEVIATION = 8,  /* the standard deviation of the durations */
    KEEL_MERGE_RATIO = 9       /* column `of` over column `over`, or else over the sum of `of` */
} keel_merge;

enum keel_column_flags {
    /* For other columns and for `conclude`. The user never sees it. */
    KEEL_COLUMN_PRIVATE = 1 << 0,
    /* The text leaves it out while every cell is 0 or null, or while all are equal. */
    KEEL_COLUMN_HIDE_IF_ZERO = 1 << 1,
    KEEL_COLUMN_HIDE_IF_SAME = 1 << 2,
    /* `keel diff` compares it, row by row, and takes more to be worse. */
    KEEL_COLUMN_JUDGED = 1 << 3,
    /* For one key whose texts may never end: past 5,000, the rest are "(all other names)". */
    KEEL_COLUMN_LIMITED = 1 << 4
};

typedef struct keel_column {
    uint32_t size;
    uint32_t unit;     /* keel_unit */
    const char* key;   /* in JSON, with its unit: "total_ns" */
    const char* title; /* in text; NULL for a column that only the JSON has */
    uint32_t merge;    /* keel_merge */
    uint32_t flags;    /* keel_column_flags */
    const char* of;    /* the keys of other columns, for the rules that name them */
    const char* over;
    double percentile;
} keel_column;

enum keel_table_flags {
    KEEL_TABLE_IN_SUMMARY = 1 << 0, /* `keel run` prints its first rows */
    KEEL_TABLE_PRIVATE = 1 << 1,    /* only `conclude` sees it */
    /* It has the columns of the report's "names" and stands in for it, as in `keel diff`. */
    KEEL_TABLE_EVENT_TOTALS = 1 << 2
};

typedef struct keel_table {
    uint32_t size;
    uint32_t flags; /* keel_table_flags */
    /* "writes" in a plugin with the prefix "io" is "io.writes" in the JSON. */
    const char* key;
    const char* title;
    const keel_column* columns;
    uint32_t column_count;
    /* Tables appear from the lowest position up. Keel's own are from 1 to 1000; 0 stands for 100.
     */
    uint32_t position;
    /* Rows with the most in this column come first. If it is a key, rows go by their keys. If it is
     * NULL, they stay in the order in which they were added. */
    const char* sort_by;
} keel_table;

typedef enum keel_cell_type {
    KEEL_CELL_NONE = 0, /* not known: null in JSON. Merging ignores it. */
    KEEL_CELL_TEXT = 1,
    KEEL_CELL_INTEGER = 2, /* u64 */
    KEEL_CELL_REAL = 3     /* f64 */
} keel_cell_type;

/* Unlike the other structs, this never grows. */
typedef struct keel_cell {
    uint32_t type; /* keel_cell_type */
    keel_value value;
} keel_cell;

/* ---- The first step: one process ---- */

/* Tables are named by their keys, without the prefix. Texts are copied. A misuse, such as a row of
 * the wrong length, ends the analyser as its own failure would. */
typedef struct keel_analysis {
    uint32_t size;
    uint32_t process;
    const keel_host* host;
    const keel_trace* trace; /* call `read_again` and not its `for_each` */
    /* The process's life, within the window. `end_ns`, and the times of its first and last events
     * other than descriptions and pauses, are known in `end_process`. With none, first > last. */
    uint64_t begin_ns;
    uint64_t end_ns;
    uint64_t first_event_ns;
    uint64_t last_event_ns;

    void (*add_row)(const struct keel_analysis*, const char* table, const keel_cell* cells,
                    uint32_t count);
    /* A sentence that is worth reading; and one that says why the trace is not the whole story. */
    void (*notice)(const struct keel_analysis*, const char* sentence);
    void (*gap)(const struct keel_analysis*, const char* sentence);

    /* The number for a cause of lost time. Its name ties claims to a finding in `conclude`. */
    uint32_t (*cause)(const struct keel_analysis*, const char* name);
    /* Says that the run would be shorter by this stretch without that cause. Claims may come in any
     * order and overlap: Keel counts each recorded moment once. */
    void (*claim)(const struct keel_analysis*, uint32_t cause, uint64_t begin_ns, uint64_t end_ns);

    /* How much of a stretch the process recorded. */
    uint64_t (*recorded_ns)(const struct keel_analysis*, uint64_t begin_ns, uint64_t end_ns);
    /* Says that time which seems to be in this keel_state is not recorded, as a GPU's idle time is
     * not if a filter left out kernels. For the handler of a description, since those come first.
     */
    void (*distrust)(const struct keel_analysis*, uint32_t state);
    /* Asks for no more of this process's events and states. `end_process` is still called. */
    void (*ignore)(const struct keel_analysis*);

    /* In `end_process`: another pass over the events that are KEEL_WANT_AGAIN, as `for_each`. */
    const char* (*read_again)(const struct keel_analysis*, keel_order,
                              int (*visit)(void* user, const keel_event*), void* user);
    /* A block that the process had from keel_process_service.lasting_memory, if it did not exit.
     * NULL after the last of that name. It stays valid until the next call. */
    const void* (*lasting_memory)(const struct keel_analysis*, const char* name, uint32_t index,
                                  size_t* bytes);

    /* Says that the line which recorded this event, if the event has a stack, is behind so much of
     * the cause's time. Without this, the lines come from the samples in the cause's claims. */
    void (*blame)(const struct keel_analysis*, uint32_t cause, const keel_event*, uint64_t ns);

    /* Links for the critical path. They take the times of keel_moment.whole, and are wanted outside
     * the window too. A wait for a key was ended by the last signal of that key, from another
     * thread, that came during the wait. Keys are below 2^63. */
    void (*signal)(const struct keel_analysis*, uint32_t tid, uint64_t key, uint64_t ns);
    /* Names the key of the wait for a thread, task or lock that this thread has just left. With a
     * `since_ns` other than KEEL_NONE, all of its time since then counts as that wait. */
    void (*waited)(const struct keel_analysis*, uint32_t tid, uint64_t key, uint64_t since_ns);
    /* In any order. Keel matches them across ranks, for the tables "rank_waits", "delays" and
     * "traffic". */
    void (*exchange)(const struct keel_analysis*, const keel_exchange*);
} keel_analysis;

/* ---- The second step: the whole run ---- */

typedef struct keel_finding {
    uint32_t size;
    /* Where findings claim the same time, the highest keeps it and names the others in "also".
     * Keel's own faults have from 10 to 90. Hot functions and lines that block come after all. */
    int32_t precedence;
    const char* kind; /* for scripts; it gets the prefix, as a table's key does */
    /* The finding's time is what was claimed for this cause, averaged over the processes that ran
     * side by side. A finding that compares processes gives its own `time_ns` as well. */
    const char* cause;
    uint64_t time_ns;
    /* It is left out if it costs less than this share of the recorded time, or than a twentieth. */
    double least_share;
    const char* what; /* a plain sentence, without the time and without a full stop */
    const char* where;
    const char* advice;
    uint32_t cause_is_prefix; /* it then stands for every cause whose name begins so */
    /* Keel adds the user's lines that are behind the cause to `where`. They come first if this is
     * NULL, and else last, after these words. With "" they are left out. */
    const char* line_intro;
    /* `time_ns` is then only the most that it takes of what is left of the cause's time. */
    uint32_t time_is_limit;
} keel_finding;

/* Its functions also read the tables of the report itself, and of other analysers by their full
 * keys. What they return stays valid until `conclude` returns, or until a row is added. */
typedef struct keel_conclusion {
    uint32_t size;
    uint32_t process_count;
    const keel_host* host;
    uint64_t recorded_ns; /* the wall time during which any process was recorded */

    uint32_t (*row_count)(const struct keel_conclusion*, const char* table);
    /* KEEL_CELL_NONE if there is no such row or column. */
    keel_cell (*cell)(const struct keel_conclusion*, const char* table, uint32_t row,
                      const char* column);
    void (*add_row)(const struct keel_conclusion*, const char* table, const keel_cell* cells,
                    uint32_t count);
    /* Adds a sentence under a table. */
    void (*footer)(const struct keel_conclusion*, const char* table, const char* sentence);
    void (*notice)(const struct keel_conclusion*, const char* sentence);

    void (*finding)(const struct keel_conclusion*, const keel_finding*);
    /* Names what was looked for, such as "lock contention". A run with no finding lists these. */
    void (*checked)(const struct keel_conclusion*, const char* what);
    /* The cell as the text report would show it. */
    const char* (*format)(const struct keel_conclusion*, keel_cell, uint32_t unit);
    void (*gap)(const struct keel_conclusion*, const char* sentence); /* as in keel_analysis */
} keel_conclusion;

/* ---- The service ---- */

enum keel_wants {
    KEEL_WANT_EVENTS = 1 << 0, /* each event, once it has ended */
    /* Thread spans also when they begin, with KEEL_PHASE_BEGIN. A thread's begins and ends come in
     * the order of time, but one thread may be far ahead of another. */
    KEEL_WANT_BEGINS = 1 << 1,
    /* Also events outside the window, which take no time there, to follow the program's structure.
     */
    KEEL_WANT_OUTSIDE = 1 << 2,
    KEEL_WANT_AGAIN = 1 << 3, /* in `read_again` */
    KEEL_WANT_OPEN = 1 << 4   /* in place of KEEL_WANT_EVENTS: only the spans that never ended */
};

enum keel_analyser_flags {
    /* Analyse every process, and not only from the first event that is wanted. */
    KEEL_ANALYSER_EVERY_PROCESS = 1 << 0,
    /* Keys and kinds get no prefix. A later Keel may take such a key, and then refuses the plugin.
     */
    KEEL_ANALYSER_NO_PREFIX = 1 << 1
};

/* Each function may be NULL. Those that return text return NULL, or the cause of a failure in a
 * string that stays valid. After a failure the report says so, and has nothing of this analyser. */
typedef struct keel_analyser {
    uint32_t size;
    uint32_t flags; /* keel_analyser_flags */
    const keel_table* tables;
    uint32_t table_count;
    uint32_t states; /* KEEL_STATE_BIT of each state that `on_state` wants */

    /* keel_wants, for the events of this schema. */
    uint32_t (*wants)(const keel_schema*);
    /* `analysis` stays valid until `destroy`. What this stores in `self` is passed to the others.
     * Without this function, they get `analysis` itself. */
    const char* (*begin_process)(const keel_analysis* analysis, void** self);
    const char* (*on_event)(void* self, const keel_event*, const keel_moment*);
    /* A thread's stretch comes before the event that ends it. A GPU's come after all events. */
    const char* (*on_state)(void* self, const keel_stretch*);
    const char* (*end_process)(void* self);
    void (*destroy)(void* self);

    const char* (*conclude)(const keel_conclusion*);
} keel_analyser;

/* For C: KEEL_COLUMN("total_ns", .title = "time", .unit = KEEL_UNIT_NS, .merge = KEEL_MERGE_SUM) */
#define KEEL_COLUMN(column_key, ...) {.size = sizeof(keel_column), .key = (column_key), __VA_ARGS__}

#ifdef __cplusplus
}
#endif
#endif
