// Does what its arguments say, in order.
#include <keel/markers.h>
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int sink;

static void regions(void) {
#pragma omp parallel num_threads(2)
    sink = 1;
#pragma omp parallel num_threads(2)
    sink = 2;
}

static void deadlock(void) {
    omp_lock_t lock;
    omp_init_lock(&lock);
    omp_set_lock(&lock);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) omp_set_lock(&lock);
}

static void numbered_ranges(long count) {
    for (long i = 0; i < count; ++i) {
        char name[32];
        snprintf(name, sizeof name, "step %ld", i);
        keel_range_push(name);
        keel_range_pop();
    }
}

int main(int argc, char** argv) {
    uint64_t started = 0;
    for (int i = 1; i < argc; ++i) {
        char* value = argv[i];
        const char* verb = strsep(&value, "=");
#define ON(name) if (strcmp(verb, name) == 0)
        ON("mark") keel_mark(value);
        ON("push") keel_range_push(value);
        ON("pop") keel_range_pop();
        ON("start") started = keel_range_start(value);
        ON("stop") keel_range_stop(started);
        ON("pause") keel_pause();
        ON("resume") keel_resume();
        ON("regions") regions();
        ON("deadlock") deadlock();
        ON("steps") numbered_ranges(atol(value));
        ON("sleep") usleep(1000 * atoi(value));
        ON("kill") raise(SIGKILL);
        ON("say") puts(value), fflush(stdout);
        ON("await") while (access(value, F_OK) != 0) usleep(2000);
        ON("fork") fork();
        ON("wait") while (wait(NULL) > 0) continue;
        ON("ticks") for (int n = atoi(value); n > 0; --n) keel_mark("tick"), usleep(2000);
    }
}
