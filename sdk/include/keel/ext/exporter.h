/* Exporters. A plugin that provides "keel.export.FORMAT/1" serves `keel export -f FORMAT`. It runs
 * in the keel command, on one thread, and is not started. */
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

typedef enum keel_ending {
    KEEL_ENDING_EXITED = 0,
    KEEL_ENDING_ABRUPT = 1, /* killed, crashed, _exit or exec */
    KEEL_ENDING_RUNNING = 2,
    KEEL_ENDING_UNKNOWN = 3 /* it did not exit, and its buffer is gone or on another host */
} keel_ending;

/* One program image: a fork or an exec starts another, so pids repeat. */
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
    /* The last time that it is known to have been alive, which may be long after its last event. */
    uint64_t alive_ns;
} keel_process;

/* What is not known is "" or 0. */
typedef struct keel_location {
    uint32_t size;
    uint32_t line;
    const char* function; /* as the programmer wrote it: demangled, not the outlined body's name */
    const char* file;
    const char* module;
    uint64_t offset;  /* in the module */
    const char* text; /* the best short form: "solve (heat.c:42)", "libm.so.6+0x1a2b" */
    /* For the frames of a stack. */
    uint32_t is_inlined; /* into the function of the next frame */
    uint32_t is_own;     /* it is in the user's own code, and not in an installed library */
} keel_location;

/* What a thread was seen to do. Samples are no events: only `for_each_sample` gives them. */
typedef struct keel_sample {
    uint32_t size;
    uint32_t activity; /* keel_activity */
    /* One of the trace's processes; or one that recorded no event, and lists no threads. */
    const keel_process* process;
    const char* thread_name;
    uint32_t tid;
    uint32_t reserved;
    uint64_t time_ns;
    uint64_t weight_ns;      /* how much of the thread's time it stands for */
    const keel_stack* stack; /* never NULL; equal pointers mean equal stacks */
} keel_sample;

/* A message whose send and receive were matched. Processes are given by their indices. */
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

/* A stretch of the critical path. Its texts are those of the report's breakdown, and never NULL. */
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

typedef enum keel_order {
    KEEL_ORDER_ANY = 0, /* the fastest */
    /* By begin_ns. Among equals the longer comes first, and then the lower ID, so a span comes
     * before what it encloses. */
    KEEL_ORDER_TIME = 1,
    /* As KEEL_ORDER_ANY, for a first look: the next pass in the order of time need not read the
     * trace again. */
    KEEL_ORDER_ANY_BEFORE_TIME = 2
} keel_order;

/* An open trace. What its functions return stays valid until keel_exporter.write returns. */
typedef struct keel_trace {
    uint32_t size;
    uint32_t process_count;
    uint32_t schema_count;
    uint32_t reserved;
    const keel_process* (*process)(const struct keel_trace*, uint32_t index);
    const keel_schema* (*schema)(const struct keel_trace*, uint32_t type);
    /* Calls `visit` for each event, paired and on one clock, until it returns nonzero. May be
     * called again for another pass. Returns NULL, or the cause of a failure. */
    const char* (*for_each)(const struct keel_trace*, keel_order,
                            int (*visit)(void* user, const keel_event*), void* user);
    /* Resolves a KEEL_ROLE_CODE value of the event. Never NULL; one address for one location. */
    const keel_location* (*locate)(const struct keel_trace*, const keel_event*, uint64_t address);
    /* The name of a KEEL_ROLE_AGENT value, such as "GPU 0". Never NULL. */
    const char* (*agent_name)(const struct keel_trace*, uint32_t process, uint64_t agent);
    /* Where the trace is, with any files that plugins keep there. */
    const char* directory;

    /* The rest is new in interface 1.2. */

    /* The stack of the thread that recorded the event, or NULL: see keel_schema.stack. */
    const keel_stack* (*stack)(const struct keel_trace*, const keel_event*);
    /* As `for_each`. One process's samples come together, in the order of time. */
    const char* (*for_each_sample)(const struct keel_trace*,
                                   int (*visit)(void* user, const keel_sample*), void* user);
    /* As `for_each`. Each analyses the whole trace first, which takes as long as `keel report`.
     * Messages come in no order, and the path from its end backwards. */
    const char* (*for_each_message)(const struct keel_trace*,
                                    int (*visit)(void* user, const keel_message*), void* user);
    const char* (*for_each_path_step)(const struct keel_trace*,
                                      int (*visit)(void* user, const keel_path_step*), void* user);
} keel_trace;

typedef struct keel_exporter {
    uint32_t size;
    uint32_t to_stdout; /* 1 if `write` takes "-" for standard output */
    /* What `keel run` calls the output, in the trace directory: "trace.pftrace". */
    const char* file_name;
    /* Returns NULL, or the cause of its failure in a string that stays valid. `path` may be in a
     * hidden folder: Keel moves whatever is made there into place once this succeeds. */
    const char* (*write)(const keel_host*, const keel_trace*, const char* path);
} keel_exporter;

#ifdef __cplusplus
}
#endif
#endif
