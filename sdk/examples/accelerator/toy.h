/* The runtime of an imaginary accelerator, with the kind of tool interface that real ones have. */
#ifndef TOY_H
#define TOY_H

#include <stdint.h>

/* For programs, on one thread. The first two only queue their work. */
void toy_upload(uint64_t bytes);
void toy_launch(const char* kernel, uint64_t microseconds);
void toy_wait(void);

/* For tools. */
#define TOY_TICKS_PER_SECOND 19200000 /* on paper */

typedef struct toy_job {
    const char* kernel; /* NULL for an upload */
    uint64_t bytes;
    uint32_t begin_ticks, end_ticks; /* by toy_counter, once it is done */
    uint64_t tag;                    /* for the tool */
} toy_job;

typedef struct toy_tool {
    uint64_t (*call_begins)(const char* function);
    void (*call_ends)(uint64_t what_call_begins_returned);
    void (*job_queued)(toy_job*);
    void (*job_done)(const toy_job*);
} toy_tool;

void toy_set_tool(const toy_tool*);
uint32_t toy_counter(void);

#endif
