/* Exporters. A plugin that provides "keel.export.FORMAT/1" implements `keel export -f FORMAT`. It
 * runs in the keel command, on one thread, and its `start` is never called. Keel owns every struct
 * that it passes to an exporter. */
#ifndef KEEL_EXT_EXPORTER_H
#define KEEL_EXT_EXPORTER_H

#include <keel/event.h>
#include <keel/plugin.h>
#include <keel/stack.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_EXPORTER_SERVICE(format) "keel.export." format "/1"

typedef struct keel_thread {
    uint32_t size;
    uint32_t tid;
    const char* name;
} keel_thread;

/* How a process ended. */
typedef enum keel_ending {
    KEEL_ENDING_EXITED = 0,
    KEEL_ENDING_ABRUPT = 1, /* killed, crashed, _exit or exec */
    KEEL_ENDING_RUNNING = 2,
    KEEL_ENDING_UNKNOWN = 3 /* it did not exit, and its buffer is gone or on another host */
} keel_ending;

/* One process of the trace. A fork or an exec starts a new one, so two of them may have the same
 * pid. */
typedef struct keel_process {
    uint32_t size;
    uint32_t pid;
    const char* key; /* unique in the trace */
    const char* host;
    const char* program; /* the executable's path */
    const char* const* arguments;
    uint32_t argument_count;
    int32_t rank; /* -1 without a job launcher */
    uint64_t begin_ns;
    const keel_thread* const* threads;
    uint32_t thread_count;
    uint32_t ending; /* keel_ending */
    /* The last time at which the process is known to have been alive. That may be long after its
     * last event. */
    uint64_t alive_ns;
} keel_process;

/* The place in the source of a code address. A member that is not known is "" or 0. */
typedef struct keel_location {
    uint32_t size;
    uint32_t line;
    const char* function; /* as the programmer wrote it: demangled, not the outlined body's name */
    const char* file;
    const char* module;
    uint64_t offset;  /* in the module */
    const char* text; /* the best short form: "solve (heat.c:42)", "libm.so.6+0x1a2b" */
    /* These two are set only in the frames of a stack. */
    uint32_t is_inlined; /* 1 if it was inlined into the function of the next frame */
    uint32_t is_own;     /* 1 if it is in the user's own code, and not in an installed library */
} keel_location;

/* One sample: what a thread was doing at one moment. Samples are not events, and only
 * `for_each_sample` delivers them. */
typedef struct keel_sample {
    uint32_t size;
    uint32_t activity; /* keel_activity */
    /* Either one of the trace's processes, or a process that was sampled but recorded no event. The
     * latter lists no threads. */
    const keel_process* process;
    const char* thread_name;
    uint32_t tid;
    uint32_t reserved;
    uint64_t time_ns;
    uint64_t weight_ns;      /* how much of the thread's time it stands for */
    const keel_stack* stack; /* never NULL; equal pointers mean equal stacks */
} keel_sample;

/* A message between ranks whose send and receive Keel has matched. The processes are indices for
 * keel_trace.process. */
typedef struct keel_message {
    uint32_t size;
    uint32_t sending_process;
    uint32_t sending_tid;
    uint32_t receiving_process;
    uint32_t receiving_tid;
    uint32_t reserved;
    uint64_t sending_ns;   /* the begin of the call that posted it */
    uint64_t receiving_ns; /* the end of the call that completed it */
} keel_message;

/* One stretch of the critical path. Its texts are those of the report's table "Where the time
 * went", and are never NULL. */
typedef struct keel_path_step {
    uint32_t size;
    uint32_t reserved;
    uint64_t begin_ns;
    uint64_t end_ns;
    const char* state;
    const char* location;
    const char* name;
    const char* on; /* "rank 3, thread 1234" */
} keel_path_step;

/* The order in which keel_trace.for_each delivers events. */
typedef enum keel_order {
    KEEL_ORDER_ANY = 0, /* the fastest */
    /* By begin_ns. If two events begin together, the longer comes first, and then the one with the
     * lower ID. So a span always comes before the events inside it. */
    KEEL_ORDER_TIME = 1,
    /* As KEEL_ORDER_ANY, for a first pass that a KEEL_ORDER_TIME pass will follow. The second pass
     * then does not have to read the trace again. */
    KEEL_ORDER_ANY_BEFORE_TIME = 2
} keel_order;

/* An open trace. What its functions return is valid until keel_exporter.write returns. */
typedef struct keel_trace {
    uint32_t size;
    uint32_t process_count;
    uint32_t schema_count;
    uint32_t reserved;
    const keel_process* (*process)(const struct keel_trace*, uint32_t index);
    const keel_schema* (*schema)(const struct keel_trace*, uint32_t type);
    /* Calls `visit` for each event, until `visit` returns nonzero. Begins and ends are already
     * paired, and all hosts are on one clock. Call it again for another pass. Returns NULL, or the
     * cause of a failure. */
    const char* (*for_each)(const struct keel_trace*, keel_order,
                            int (*visit)(void* user, const keel_event*), void* user);
    /* Returns the source location of one of the event's KEEL_ROLE_CODE values. It never returns
     * NULL, and the same location always has the same address. */
    const keel_location* (*locate)(const struct keel_trace*, const keel_event*, uint64_t address);
    /* Returns the name of a KEEL_ROLE_AGENT value, such as "GPU 0". It never returns NULL. */
    const char* (*agent_name)(const struct keel_trace*, uint32_t process, uint64_t agent);
    /* The trace's directory, which also holds any files that plugins wrote there. */
    const char* directory;

    /* The rest is new in interface 1.2. */

    /* Returns the stack that was recorded with the event, or NULL. See keel_schema.stack. */
    const keel_stack* (*stack)(const struct keel_trace*, const keel_event*);
    /* As `for_each`, for samples. Each process's samples arrive together, in time order. */
    const char* (*for_each_sample)(const struct keel_trace*,
                                   int (*visit)(void* user, const keel_sample*), void* user);
    /* As `for_each`, for messages and for the critical path. Each call first analyses the whole
     * trace, which takes as long as `keel report`. Messages arrive in any order. The path arrives
     * backwards, starting from its end. */
    const char* (*for_each_message)(const struct keel_trace*,
                                    int (*visit)(void* user, const keel_message*), void* user);
    const char* (*for_each_path_step)(const struct keel_trace*,
                                      int (*visit)(void* user, const keel_path_step*), void* user);
} keel_trace;

/* The service's table, which the plugin owns. */
typedef struct keel_exporter {
    uint32_t size;
    uint32_t to_stdout; /* 1 if `write` takes "-" for standard output */
    /* The name under which `keel run` puts the output into the trace directory, such as
     * "trace.pftrace". */
    const char* file_name;
    /* Writes the export to `path`. Returns NULL, or the cause of its failure in a string that stays
     * valid. `path` may be in a hidden folder: if `write` succeeds, Keel moves whatever it made
     * there to the place that the user asked for. */
    const char* (*write)(const keel_host*, const keel_trace*, const char* path);
} keel_exporter;

#ifdef __cplusplus
}
#endif
#endif
