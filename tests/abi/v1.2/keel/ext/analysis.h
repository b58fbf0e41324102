/* Analysers. A plugin that provides "keel.analysis/1" adds tables and findings to the summary, the
 * report, its JSON, the HTML page and `keel diff`. It runs in the keel command, which never calls
 * the plugin's `start`. docs/analysers.md is the guide.
 *
 * An analysis has two steps:
 * - Each process is analysed on its own. The analyser receives the process's events and states, and
 *   adds rows to tables. It also claims stretches of time, which means that it says they were lost
 *   to some cause. Keel then merges the rows of all processes, perhaps on another machine.
 * - `conclude` reads the merged tables, and turns the claims into findings.
 *
 * Keel may analyse several processes at once, on different threads. It may also destroy a process's
 * object half way and start that process again. So keep all state in the object that
 * `begin_process` makes. */
#ifndef KEEL_EXT_ANALYSIS_H
#define KEEL_EXT_ANALYSIS_H

#include <keel/ext/exporter.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_ANALYSIS_SERVICE "keel.analysis/1"

/* ---- Time ---- */

/* At each moment, a thread or a GPU is in exactly one of these states. Later versions may add
 * more. */
typedef enum keel_state {
    /* Nothing is known: recording was paused, events were lost, or the time is before the thread's
     * first span or after its last. This time counts as neither work nor idleness. */
    KEEL_STATE_NOT_RECORDED = 0,
    KEEL_STATE_COMPUTING = 1,
    KEEL_STATE_OVERHEAD = 2, /* inside a runtime, and not known to wait */
    KEEL_STATE_WAITING_FOR_GPU = 3,
    KEEL_STATE_WAITING_FOR_THREAD = 4,
    KEEL_STATE_WAITING_FOR_TASK = 5,
    KEEL_STATE_WAITING_FOR_LOCK = 6,
    KEEL_STATE_WAITING_FOR_RANK = 7,
    KEEL_STATE_WAITING_FOR_SYSTEM = 8,
    /* The rest are a GPU's states. If it does several things at once, the first that applies
     * wins. */
    KEEL_STATE_GPU_KERNEL = 9,
    KEEL_STATE_GPU_COMMUNICATION = 10,
    KEEL_STATE_GPU_COPY = 11, /* or a fill */
    KEEL_STATE_GPU_IDLE = 12,
    KEEL_STATE_COUNT = 13
} keel_state;

#define KEEL_STATE_BIT(state) ((uint32_t)1 << (state))

/* A stretch of time in which one thread or GPU was in one state. The stretches of each thread and
 * of each GPU arrive in time order. Valid during the call that receives it. */
typedef struct keel_stretch {
    uint32_t size;
    uint32_t state; /* keel_state */
    uint64_t begin_ns;
    uint64_t end_ns;
    uint64_t agent; /* the GPU, or KEEL_NONE for a thread */
    uint32_t tid;   /* the thread, or 0 for a GPU */
    uint32_t reserved;
} keel_stretch;

/* What Keel has worked out about an event. Valid during the call that receives it. */
typedef struct keel_moment {
    uint32_t size;
    uint32_t meaning; /* keel_meaning, with the schema's cases applied */
    /* 1 if the event lies outside the window of --from and --to: see KEEL_WANT_OUTSIDE. */
    uint32_t is_outside;
    /* For a thread span, a small number that stands for its thread in this process. */
    uint32_t thread;
    /* The time at which the span began or ended, cut to the window. A span that never ended is
     * taken to end with its process. */
    uint64_t now_ns;
    /* For a thread span, an array indexed by keel_state: how long the thread has been in each state
     * so far. Subtract the values at a span's begin from those at its end to see where its time
     * went. It is NULL for other events. */
    const uint64_t* thread_ns;
    /* The same event with its original times, which are not cut to the window. */
    const keel_event* whole;
} keel_moment;

/* ---- Links between ranks, for the critical path ---- */

typedef enum keel_exchange_kind {
    KEEL_EXCHANGE_UNKNOWN = 0, /* a wait for unknown ranks; its time counts as uncertain */
    /* A send matches a receive that has the same ranks, group and tag, in the order of posting. */
    KEEL_EXCHANGE_SEND = 1,
    KEEL_EXCHANGE_RECEIVE = 2,
    /* The rest are collectives. The sides that have the same group and tag form one operation. */
    KEEL_EXCHANGE_ALL = 3,  /* no member is done before all have arrived */
    KEEL_EXCHANGE_SOME = 4, /* a member waited for the last that arrived before it was done */
    KEEL_EXCHANGE_FROM_ROOT =
        /* as SOME, but if the root came late, the member waited for the root */
    5,
    KEEL_EXCHANGE_SET_UP = 6 /* as SOME, but the waits are not the program's fault */
} keel_exchange_kind;

/* One rank's side of a message or a collective. Take its times from keel_moment.whole. */
typedef struct keel_exchange {
    uint32_t size;
    uint32_t kind;    /* keel_exchange_kind */
    uint64_t group;   /* such as a communicator; the same number in each rank */
    uint64_t tag;     /* for a collective, its place in the group's order */
    uint64_t peer;    /* the other rank, or the root, as in keel_process.rank */
    uint64_t members; /* of a collective; 0 for all ranks of the job */
    uint64_t bytes;
    /* The call that started the exchange: its begin time, its thread, and its keel_event.stack. */
    uint64_t posted_ns;
    uint32_t posting_tid;
    uint32_t posting_stack;
    /* The call that waited for the exchange. Both times are 0 if no call did. */
    uint64_t wait_begin_ns;
    uint64_t wait_end_ns;
    uint32_t waiting_tid;
    uint32_t waiting_stack;
    /* The name of that call. Keel remembers it by its address, so the text at that address must not
     * change while the process is analysed. */
    const char* waiting_name;
} keel_exchange;

/* ---- Tables ---- */

/* How the text report formats a column. The JSON always has the plain value. */
typedef enum keel_unit {
    KEEL_UNIT_TEXT = 0,    /* never shortened */
    KEEL_UNIT_NAME = 1,    /* shortened to fit */
    KEEL_UNIT_COUNT = 2,   /* 12,345 */
    KEEL_UNIT_NUMBER = 3,  /* four significant digits */
    KEEL_UNIT_NS = 4,      /* 1.25 ms */
    KEEL_UNIT_BYTES = 5,   /* 4.00 MiB */
    KEEL_UNIT_FRACTION = 6 /* 0.25 reads 25.0% */
} keel_unit;

/* How a column is merged. Rows whose KEEL_MERGE_KEY cells are all equal become one row, and each
 * other column's rule gives that row's cell. */
typedef enum keel_merge {
    KEEL_MERGE_KEY = 0,
    KEEL_MERGE_SUM = 1,
    KEEL_MERGE_MIN = 2,
    KEEL_MERGE_MAX = 3,
    KEEL_MERGE_LIST = 4,   /* the different texts, sorted, with commas between them */
    KEEL_MERGE_AT_MAX = 5, /* the cell of the row with the largest value in column `of` */
    /* A sum in which each added cell is one duration. Keel also keeps a histogram of the durations.
     * A table may have only one such column. */
    KEEL_MERGE_DURATIONS = 6,

    /* Keel computes the remaining kinds after merging, so pass no cells for them to add_row. */
    KEEL_MERGE_PERCENTILE = 7, /* of the durations: 0 is the least, 0.5 the median, 1 the most */
    KEEL_MERGE_DEVIATION = 8,  /* the standard deviation of the durations */
    /* Column `of` divided by column `over`. If `over` is NULL, it is divided by the sum of `of`
     * over all rows. */
    KEEL_MERGE_RATIO = 9
} keel_merge;

enum keel_column_flags {
    /* The user never sees the column. It serves other columns, or `conclude`. */
    KEEL_COLUMN_PRIVATE = 1 << 0,
    /* The text report leaves the column out if every cell is 0 or null, or if all cells are
     * equal. */
    KEEL_COLUMN_HIDE_IF_ZERO = 1 << 1,
    KEEL_COLUMN_HIDE_IF_SAME = 1 << 2,
    /* `keel diff` compares the column row by row, and takes a larger value to be worse. */
    KEEL_COLUMN_JUDGED = 1 << 3,
    /* For one key column that may have any number of different texts. The table keeps 5,000 of
     * them, and merges the rest into "(all other names)". */
    KEEL_COLUMN_LIMITED = 1 << 4
};

typedef struct keel_column {
    uint32_t size;
    uint32_t unit;     /* keel_unit */
    const char* key;   /* its key in the JSON, which ends with the unit: "total_ns" */
    const char* title; /* its title in the text; with NULL, only the JSON has the column */
    uint32_t merge;    /* keel_merge */
    uint32_t flags;    /* keel_column_flags */
    const char* of;    /* `of` and `over` are the keys of other columns: see keel_merge */
    const char* over;
    double percentile;
} keel_column;

enum keel_table_flags {
    KEEL_TABLE_IN_SUMMARY = 1 << 0, /* `keel run` prints its first rows */
    KEEL_TABLE_PRIVATE = 1 << 1,    /* only `conclude` sees it */
    /* The table has the same columns as the report's table "names", and is used in its place, for
     * example by `keel diff`. */
    KEEL_TABLE_EVENT_TOTALS = 1 << 2
};

typedef struct keel_table {
    uint32_t size;
    uint32_t flags; /* keel_table_flags */
    /* The table's key in the JSON. Keel adds the plugin's prefix, so "writes" in a plugin with the
     * prefix "io" becomes "io.writes". */
    const char* key;
    const char* title;
    const keel_column* columns;
    uint32_t column_count;
    /* The report shows tables in ascending order of position. Keel's own tables have positions from
     * 1 to 1000. The value 0 means 100. */
    uint32_t position;
    /* The key of the column to sort by, largest value first. If that is a KEEL_MERGE_KEY column,
     * the rows are sorted by their keys. With NULL, they stay in the order in which they were
     * added. */
    const char* sort_by;
} keel_table;

typedef enum keel_cell_type {
    KEEL_CELL_NONE = 0, /* not known: null in JSON. Merging ignores it. */
    KEEL_CELL_TEXT = 1,
    KEEL_CELL_INTEGER = 2, /* u64 */
    KEEL_CELL_REAL = 3     /* f64 */
} keel_cell_type;

/* One cell of a row. This struct has no `size`, because it will never grow. */
typedef struct keel_cell {
    uint32_t type; /* keel_cell_type */
    keel_value value;
} keel_cell;

/* ---- The first step: one process ---- */

/* One process under analysis, and the calls that an analyser may make about it. Keel owns this
 * struct. Call its functions only from inside the analyser's functions for that process.
 *
 * Name a table by its key, without the prefix. Keel copies all texts. A misuse, such as a row of
 * the wrong length, counts as a failure of the analyser. */
typedef struct keel_analysis {
    uint32_t size;
    uint32_t process;
    const keel_host* host;
    const keel_trace* trace; /* for another pass, call `read_again` instead of its `for_each` */
    /* The process's lifetime, cut to the window, and the times of its first and last events.
     * Descriptions and pauses do not count as events here. If there were no events, first_event_ns
     * is greater than last_event_ns. Only begin_ns is known before `end_process`. */
    uint64_t begin_ns;
    uint64_t end_ns;
    uint64_t first_event_ns;
    uint64_t last_event_ns;

    /* Adds a row, with one cell for each column that Keel does not compute. */
    void (*add_row)(const struct keel_analysis*, const char* table, const keel_cell* cells,
                    uint32_t count);
    /* Adds a notice to the report. */
    void (*notice)(const struct keel_analysis*, const char* sentence);
    /* Tells the user that data is missing from the trace, and why. */
    void (*gap)(const struct keel_analysis*, const char* sentence);

    /* Returns the number of a cause of lost time, for `claim` and `blame`. In `conclude`, a finding
     * refers to the cause by this name. */
    uint32_t (*cause)(const struct keel_analysis*, const char* name);
    /* Says that, without this cause, the run would be shorter by this stretch. Claims may come in
     * any order and may overlap, since Keel counts each recorded moment once. */
    void (*claim)(const struct keel_analysis*, uint32_t cause, uint64_t begin_ns, uint64_t end_ns);

    /* Returns how much of this stretch the process recorded. */
    uint64_t (*recorded_ns)(const struct keel_analysis*, uint64_t begin_ns, uint64_t end_ns);
    /* Makes all time that seems to be in this keel_state count as not recorded. For example, a
     * GPU's idle time cannot be trusted if a filter left out kernels. Call this while handling a
     * description, since descriptions arrive before all other events. */
    void (*distrust)(const struct keel_analysis*, uint32_t state);
    /* Stops the delivery of this process's events and states. Keel still calls `end_process`. */
    void (*ignore)(const struct keel_analysis*);

    /* Makes another pass over the events for which `wants` gave KEEL_WANT_AGAIN. Call it only in
     * `end_process`. It works as keel_trace.for_each does. */
    const char* (*read_again)(const struct keel_analysis*, keel_order,
                              int (*visit)(void* user, const keel_event*), void* user);
    /* If the process did not exit, returns a block of this name that it got from
     * keel_process_service.lasting_memory, and stores the block's size in `bytes`. Returns NULL if
     * `index` is past the last such block. Keel owns the result, which is valid until the next
     * call. */
    const void* (*lasting_memory)(const struct keel_analysis*, const char* name, uint32_t index,
                                  size_t* bytes);

    /* Attributes `ns` of the cause's time to the source line that recorded this event, if the event
     * has a stack. Without this call, Keel takes a finding's lines from the samples that fall
     * inside the cause's claims. */
    void (*blame)(const struct keel_analysis*, uint32_t cause, const keel_event*, uint64_t ns);

    /* The next three calls tell the critical path what ended each wait. Take their times from
     * keel_moment.whole, and make them for events outside the window too.
     *
     * `signal` says that a thread did something that may end the waits for `key`, such as releasing
     * a lock. Keel takes a wait to be ended by the last signal of its key that came from another
     * thread during the wait. A key must be below 2^63. */
    void (*signal)(const struct keel_analysis*, uint32_t tid, uint64_t key, uint64_t ns);
    /* Says that the wait which this thread has just left, for a thread, a task or a lock, was a
     * wait for `key`. Unless `since_ns` is KEEL_NONE, all of the thread's time since then counts as
     * that wait. */
    void (*waited)(const struct keel_analysis*, uint32_t tid, uint64_t key, uint64_t since_ns);
    /* Reports one rank's side of a message or a collective. Calls may come in any order. Keel
     * matches the sides across ranks, for the tables "rank_waits", "delays" and "traffic". */
    void (*exchange)(const struct keel_analysis*, const keel_exchange*);
} keel_analysis;

/* ---- The second step: the whole run ---- */

/* A problem that the report lists under "What costs most". */
typedef struct keel_finding {
    uint32_t size;
    /* If several findings claim the same time, the one with the highest precedence keeps it, and
     * names the others under "also". Keel's own findings have precedences from 10 to 90. Those
     * about hot functions and blocking lines come after all others. */
    int32_t precedence;
    const char* kind; /* an identifier for scripts; Keel adds the plugin's prefix */
    /* The name of the cause. The finding's time is the time that was claimed for it, averaged over
     * the processes that ran side by side. A finding that compares processes also sets
     * `time_ns`. */
    const char* cause;
    uint64_t time_ns;
    /* The finding is left out if it costs less than this share of the recorded time. It is always
     * left out below 5%. */
    double least_share;
    const char* what; /* a plain sentence, without the time and without a full stop */
    const char* where;
    const char* advice;
    /* if 1, the finding covers every cause whose name starts with `cause` */
    uint32_t cause_is_prefix;
    /* Keel adds to `where` the user's source lines that are behind the cause. With NULL, they come
     * first. With "", they are left out. With any other text, they come last, after that text. */
    const char* line_intro;
    /* If 1, `time_ns` is an upper limit: the finding takes at most that much of the cause's time
     * that other findings have left. */
    uint32_t time_is_limit;
} keel_finding;

/* The merged results of the whole run, and the calls that `conclude` may make. Keel owns this
 * struct, which is valid during `conclude`.
 *
 * The functions can also read the report's own tables, and other analysers' tables by their full
 * keys. What they return is valid until `conclude` returns or a row is added. */
typedef struct keel_conclusion {
    uint32_t size;
    uint32_t process_count;
    const keel_host* host;
    uint64_t recorded_ns; /* the wall time during which any process was recorded */

    uint32_t (*row_count)(const struct keel_conclusion*, const char* table);
    /* Returns one cell. Its type is KEEL_CELL_NONE if there is no such row or column. */
    keel_cell (*cell)(const struct keel_conclusion*, const char* table, uint32_t row,
                      const char* column);
    void (*add_row)(const struct keel_conclusion*, const char* table, const keel_cell* cells,
                    uint32_t count);
    /* Adds a sentence under a table. */
    void (*footer)(const struct keel_conclusion*, const char* table, const char* sentence);
    void (*notice)(const struct keel_conclusion*, const char* sentence);

    void (*finding)(const struct keel_conclusion*, const keel_finding*);
    /* Names a problem that the analyser looked for, such as "lock contention". If a run has no
     * finding, the report lists these. */
    void (*checked)(const struct keel_conclusion*, const char* what);
    /* Returns the cell formatted as the text report would show it in this keel_unit. */
    const char* (*format)(const struct keel_conclusion*, keel_cell, uint32_t unit);
    void (*gap)(const struct keel_conclusion*, const char* sentence); /* as in keel_analysis */
} keel_conclusion;

/* ---- The service ---- */

/* Which events of a schema an analyser receives. The bits may be combined. */
enum keel_wants {
    KEEL_WANT_EVENTS = 1 << 0, /* each event, once it has ended */
    /* Also deliver each thread span when it begins, with KEEL_PHASE_BEGIN. Each thread's begins and
     * ends arrive in time order, but one thread may be far ahead of another. */
    KEEL_WANT_BEGINS = 1 << 1,
    /* Also deliver the events outside the window, so that the analyser can follow the program's
     * structure. They count as taking no time. */
    KEEL_WANT_OUTSIDE = 1 << 2,
    KEEL_WANT_AGAIN = 1 << 3, /* in `read_again` */
    KEEL_WANT_OPEN = 1 << 4   /* in place of KEEL_WANT_EVENTS: only the spans that never ended */
};

enum keel_analyser_flags {
    /* Analyse every process. Without this, Keel calls `begin_process` only when it meets the first
     * event that the analyser wants. */
    KEEL_ANALYSER_EVERY_PROCESS = 1 << 0,
    /* Keel adds no prefix to the keys of tables and the kinds of findings. If a later Keel uses one
     * of those keys itself, it refuses the plugin. */
    KEEL_ANALYSER_NO_PREFIX = 1 << 1
};

/* The service's table, which the plugin owns. Each function may be NULL. Those that return text
 * return NULL on success, or else the cause of the failure in a string that stays valid. After a
 * failure, the report says so and leaves out all results of this analyser. */
typedef struct keel_analyser {
    uint32_t size;
    uint32_t flags; /* keel_analyser_flags */
    const keel_table* tables;
    uint32_t table_count;
    uint32_t states; /* KEEL_STATE_BIT of each state that `on_state` wants */

    /* Returns the keel_wants bits for the events of this schema. */
    uint32_t (*wants)(const keel_schema*);
    /* Begins the analysis of one process. `analysis` is valid until `destroy`. The pointer that
     * this stores in `*self` is passed to the next four functions. If `begin_process` is NULL, they
     * get `analysis` as `self`. */
    const char* (*begin_process)(const keel_analysis* analysis, void** self);
    const char* (*on_event)(void* self, const keel_event*, const keel_moment*);
    /* Receives each stretch of the states in `states`. A thread's stretch arrives before the event
     * that ends it. A GPU's stretches arrive after all events. */
    const char* (*on_state)(void* self, const keel_stretch*);
    const char* (*end_process)(void* self);
    /* Frees what `begin_process` made. */
    void (*destroy)(void* self);

    /* The second step. Keel calls it once, after it has merged the rows of all processes. */
    const char* (*conclude)(const keel_conclusion*);
} keel_analyser;

/* For C: KEEL_COLUMN("total_ns", .title = "time", .unit = KEEL_UNIT_NS, .merge = KEEL_MERGE_SUM) */
#define KEEL_COLUMN(column_key, ...) {.size = sizeof(keel_column), .key = (column_key), __VA_ARGS__}

#ifdef __cplusplus
}
#endif
#endif
