// The least that an OMPT tool can cost. It registers the callbacks that Keel does by default, and
// OMP_FLOOR says what each does:
//     empty   returns at once
//     stamp   stores the clock and three arguments in a ring that is reused and never saved
//     count   counts itself, for a "result" line at the end; for one thread only
#include <omp-tools.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <x86intrin.h>

enum { RING_RECORDS = 32768, RECORD_WORDS = 4 };

static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
    volatile uint64_t* ring;
    unsigned next;
} self;
static long callbacks;

// One function serves every signature, since the first arguments arrive in registers.
static void empty(void) {}
static void count(void) { ++callbacks; }
static void stamp(uint64_t a, uint64_t b, uint64_t c) {
    if (!self.ring && !(self.ring = calloc(RING_RECORDS, RECORD_WORDS * sizeof(uint64_t)))) abort();
    volatile uint64_t* word = self.ring + self.next++ % RING_RECORDS * RECORD_WORDS;
    word[0] = __rdtsc(), word[1] = a, word[2] = b, word[3] = c;
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t* data) {
    (void)device, (void)data;
    const char* mode = getenv("OMP_FLOOR");
    if (mode == NULL) return 0;
    const ompt_callback_t callback = strcmp(mode, "stamp") == 0   ? (ompt_callback_t)stamp
                                     : strcmp(mode, "count") == 0 ? count
                                                                  : empty;
    const ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
    for (int id = ompt_callback_thread_begin; id <= ompt_callback_error; ++id)
        if (id != ompt_callback_dispatch && id != ompt_callback_flush) set(id, callback);
    return 1;
}

static void finalize(ompt_data_t* data) {
    (void)data;
    if (callbacks != 0) printf("result callbacks=%ld\n", callbacks);
}

ompt_start_tool_result_t* ompt_start_tool(unsigned version, const char* runtime) {
    (void)version, (void)runtime;
    static ompt_start_tool_result_t tool = {initialize, finalize, {0}};
    return &tool;
}
