/* The imaginary accelerator only works out when each job would run. Its counter has 32 bits, is
 * about to wrap when the program starts, and runs 1% fast, which is far worse than a real one. */
#include "toy.h"

#include <time.h>

enum { queue_size = 64, bytes_per_ns = 10 };

static const toy_tool* tool;
static toy_job queue[queue_size];
static int queued;
static uint64_t free_at_ns;

static uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static uint32_t counter_at(uint64_t ns) {
    static uint64_t first_ns;
    if (first_ns == 0) first_ns = ns;
    const double ticks = (double)(ns - first_ns) * 1e-9 * TOY_TICKS_PER_SECOND * 1.01;
    return (uint32_t)((uint64_t)ticks - TOY_TICKS_PER_SECOND / 20);
}

static void finish_all(void) {
    const struct timespec until = {(time_t)(free_at_ns / 1000000000),
                                   (long)(free_at_ns % 1000000000)};
    while (now_ns() < free_at_ns) clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
    for (int i = 0; tool != NULL && i < queued; ++i) tool->job_done(&queue[i]);
    queued = 0;
}

static void submit(const char* function, toy_job job, uint64_t length_ns) {
    const uint64_t call = tool != NULL ? tool->call_begins(function) : 0;
    if (queued == queue_size) finish_all();
    if (tool != NULL) tool->job_queued(&job);
    const uint64_t submitted_ns = now_ns();
    if (free_at_ns < submitted_ns) free_at_ns = submitted_ns;
    job.begin_ticks = counter_at(free_at_ns);
    job.end_ticks = counter_at(free_at_ns += length_ns);
    queue[queued++] = job;
    if (tool != NULL) tool->call_ends(call);
}

void toy_upload(uint64_t bytes) {
    submit("toy_upload", (toy_job){.bytes = bytes}, bytes / bytes_per_ns);
}

void toy_launch(const char* kernel, uint64_t microseconds) {
    submit("toy_launch", (toy_job){.kernel = kernel}, 1000 * microseconds);
}

void toy_wait(void) {
    const uint64_t call = tool != NULL ? tool->call_begins("toy_wait") : 0;
    finish_all();
    if (tool != NULL) tool->call_ends(call);
}

void toy_set_tool(const toy_tool* chosen) { tool = chosen; }
uint32_t toy_counter(void) { return counter_at(now_ns()); }
