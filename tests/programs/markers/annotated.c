/* A program with roctx annotations; its argument picks what it does. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "roctx.h"

static void on_thread(void* (*body)(void*), void* argument) {
    pthread_t thread;
    pthread_create(&thread, NULL, body, argument);
    pthread_join(thread, NULL);
}

static void* stop_range(void* range) {
    roctxRangeStop(*(uint64_t*)range);
    return NULL;
}

static void basics(void) {
    errno = EDOM;
    const int outer = roctxRangePushA("outer");
    char name[] = "inner";
    const int inner = roctxRangePushA(name);
    name[0] = 'X';
    const int kept_errno = errno == EDOM;
    roctxMarkA("here");
    uint64_t range = roctxRangeStartA("across");
    const int first = roctxRangePop();
    const int second = roctxRangePop();
    on_thread(stop_range, &range);
    printf("levels %d %d %d %d, errno kept %d\nrange %d\n", outer, inner, first, second, kept_errno,
           (int)range);
}

static void* leave_open(void* unused) {
    roctxRangePushA("left by a thread");
    return unused;
}

static void misuse(void) {
    printf("extra pop %d\n", roctxRangePop());
    roctxRangePushA(NULL);
    roctxMarkA(NULL);
    roctxRangePop();
    const uint64_t range = roctxRangeStartA("stopped twice");
    roctxRangeStop(range + 12345);
    roctxMarkA("before the stop");
    roctxRangeStop(range);
    roctxMarkA("after the stop");
    roctxRangeStop(range);
    on_thread(leave_open, NULL);
    roctxRangeStartA("never stopped");
    roctxRangePushA("never popped");
    usleep(2000);
}

static void forks(void) {
    roctxRangePushA("around the fork");
    const uint64_t range = roctxRangeStartA("started before the fork");
    const pid_t child = fork();
    if (child == 0) roctxRangePushA("in the child"), roctxRangePop();
    roctxRangeStop(range);
    roctxRangePop();
    if (child != 0) waitpid(child, NULL, 0);
}

static void many(int count) {
    uint64_t* ranges = malloc(sizeof(uint64_t) * (size_t)count);
    char name[32];
    for (int i = 0; i < count; ++i) {
        snprintf(name, sizeof name, "request %d", i);
        ranges[i] = roctxRangeStartA(name);
    }
    for (int i = 0; i < count; ++i) roctxRangeStop(ranges[i]);
    free(ranges);
}

#ifndef ROCTX_OLD
static void* named(void* unused) {
    roctxNameOsThread("the loader of data");
    roctxMarkA("other thread");
    return unused;
}

static void controls(void) {
    roctxNameHipDevice("left GPU", 1);
    roctxRangePushA("before");
    roctxProfilerPause(0);
    roctxRangePop();
    roctxMarkA("hidden");
    on_thread(named, NULL);
    roctxRangePushA("begun while paused");
    roctxProfilerResume(0);
    roctxRangePushA("resumed");
    roctxRangePop();
    roctxRangePop();

    uint64_t self = 0;
    roctxGetThreadId(&self);
    roctxProfilerPause(self);
    roctxMarkA("hidden");
    on_thread(named, NULL);
    roctxProfilerResume(self);
    roctxMarkA("last");
}
#endif

int main(int argc, char** argv) {
    const char* what = argc > 1 ? argv[1] : "basics";
#ifdef ROCTX_WEAK
    if (roctxRangePushA == NULL) return puts("no roctx") < 0;
#endif
    if (strcmp(what, "basics") == 0) basics();
    if (strcmp(what, "misuse") == 0) misuse();
    if (strcmp(what, "fork") == 0) forks();
    if (strcmp(what, "many") == 0) many(atoi(argv[2]));
#ifndef ROCTX_OLD
    if (strcmp(what, "controls") == 0) controls();
#endif
    return 0;
}
