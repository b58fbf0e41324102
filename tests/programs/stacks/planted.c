/* planted-c CASE: each case has one cause, on the line that is marked with its name. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile double sink;

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

__attribute__((noinline)) static void crunch(double seconds) {
    for (const double end = cpu_seconds() + seconds; cpu_seconds() < end;)
        for (int i = 0; i < 1000000; ++i) sink = sink * 0.5 + i; /* planted: crunch */
}

__attribute__((always_inline)) static inline void smooth(void) {
    for (int i = 0; i < 1000000; ++i) sink = sink * 0.25 + i; /* planted: inlined */
}

__attribute__((noinline)) static void relax(double seconds) {
    for (const double end = cpu_seconds() + seconds; cpu_seconds() < end;)
        smooth(); /* planted: relax */
}

__attribute__((noinline)) static void poll_for_input(void) {
    for (int i = 0; i < 20; ++i) {
        usleep(30000); /* planted: sleep */
        crunch(0.003);
    }
}

static void* work(void* seconds) {
    crunch(*(double*)seconds);
    return NULL;
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t locked;

static void* hold_lock(void* unused) {
    pthread_mutex_lock(&lock);
    pthread_barrier_wait(&locked);
    usleep(600000); /* planted: holder */
    pthread_mutex_unlock(&lock);
    return unused;
}

static void wait_for_lock(void) {
    pthread_t holder;
    pthread_barrier_init(&locked, NULL, 2);
    pthread_create(&holder, NULL, hold_lock, NULL);
    pthread_barrier_wait(&locked);
    pthread_mutex_lock(&lock); /* planted: lock */
    pthread_join(holder, NULL);
}

static void* watch(void* unused) {
    sleep(60);
    return unused;
}

static void* fetch(void* unused) {
    usleep(600000); /* planted: joined */
    return unused;
}

static void join_one_of_two(void) {
    pthread_t watchdog;
    pthread_t fetcher;
    pthread_create(&watchdog, NULL, watch, NULL);
    pthread_create(&fetcher, NULL, fetch, NULL);
    pthread_join(fetcher, NULL);
}

static int read_from_child(void) {
    int ends[2];
    char byte = 0;
    if (pipe(ends) != 0) return 1;
    if (fork() == 0) {
        crunch(0.6);
        _exit(write(ends[1], "", 1) != 1);
    }
    const ssize_t count = read(ends[0], &byte, 1); /* planted: pipe */
    return wait(NULL) < 0 || count != 1;
}

static void share_one_core(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    double seconds = 0.3;
    pthread_t threads[3];
    for (int i = 0; i < 3; ++i) pthread_create(&threads[i], NULL, work, &seconds);
    for (int i = 0; i < 3; ++i) pthread_join(threads[i], NULL);
}

int main(int argc, char** argv) {
    const char* name = argc > 1 ? argv[1] : "";
    if (strcmp(name, "crunch") == 0)
        crunch(argc > 2 ? strtod(argv[2], NULL) : 0.6); /* planted: main */
    if (strcmp(name, "inlined") == 0) relax(0.6);
    if (strcmp(name, "sleep") == 0) poll_for_input();
    if (strcmp(name, "lock") == 0) wait_for_lock();
    if (strcmp(name, "join") == 0) join_one_of_two();
    if (strcmp(name, "one-core") == 0) share_one_core();
    return strcmp(name, "pipe") == 0 ? read_from_child() : 0;
}
