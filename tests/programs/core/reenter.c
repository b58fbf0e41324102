/* Programs that make a shim's wrappers re-enter Keel.   reenter SCENARIO
 * Each prints how many times it called write, and how many marks or ranges it made. */
#include <fcntl.h>
#include <keel/markers.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../signals.h"

static int null_fd;
static volatile long writes, made;
static sigjmp_buf loop;

static void write_once(void) { writes += write(null_fd, "x", 1); }
static void mark(const char* name, long count) {
    for (long i = 0; i < count; ++i, ++made) keel_mark(name);
}

static void every(long microseconds, void (*handler)(int)) {
    const struct itimerval timer = {{0, microseconds}, {0, microseconds}};
    handle_signal(SIGALRM, handler);
    setitimer(ITIMER_REAL, &timer, NULL);
}

static void on_write(int number) { (void)number, write_once(); }
static void on_jump(int number) { siglongjmp(loop, number); }
static void on_exit_request(int number) {
    (void)number;
    exit(0);  // NOLINT(bugprone-signal-handler): programs do
}

static void write_in_handler(void) {
    keel_mark("start");
    every(200, on_write);
    for (; writes < 200; ++made) {
        keel_range_push("range");
        keel_range_pop();
    }
}

/* The pause varies, so that some signals land while Keel recovers from the jump before. */
static void jump_from_handler(void) {
    static volatile int jumps;
    const struct itimerval soon = {.it_value = {.tv_usec = 20}};
    keel_mark("start");
    every(0, on_jump);
    sigsetjmp(loop, 1);
    if (++jumps < 1000) {
        setitimer(ITIMER_REAL, &soon, NULL);
        for (volatile int pause = jumps % 2 * jumps * 40; pause > 0; --pause) continue;
        for (;;) keel_mark("between jumps");
    }
    every(0, SIG_IGN);
    mark("last", 1000);
}

static void last_marks(void) { mark("last", 1000); }
static void exit_from_handler(void) {
    keel_mark("start");
    atexit(last_marks);
    const struct itimerval once = {{0, 0}, {0, 1000}};
    handle_signal(SIGALRM, on_exit_request);
    setitimer(ITIMER_REAL, &once, NULL);
    for (;;) keel_mark("before");
}

/* The process's first event comes from a handler, which may have interrupted malloc. */
static void first_in_handler(void) {
    /* One signal at a time: a steady stream could come faster than a slow build handles it. */
    const struct itimerval once = {.it_value = {.tv_usec = 200}};
    every(0, on_write);
    for (long wanted = 1; wanted <= 20; ++wanted) {
        setitimer(ITIMER_REAL, &once, NULL);
        while (writes < wanted) {
            void* volatile memory = malloc(5000);
            free(memory);
        }
    }
    every(0, SIG_IGN);
    mark("last", 1000);
}

static void write_in_child(pid_t child) {
    if (child == 0) _exit(write(null_fd, "x", 1) != 1);
    waitpid(child, NULL, 0);
    ++writes;
}

static void first_in_children(void) {
    const pid_t sharing = vfork();
    if (sharing == 0) _exit(write(null_fd, "x", 1) != 1);
    write_in_child(sharing);
    mark("last", 500);
    write_in_child(fork());
    mark("last", 500);
}

static void report(void) { printf("{\"writes\": %ld, \"made\": %ld}\n", writes, made); }

int main(int argc, char** argv) {
    null_fd = openat(AT_FDCWD, "/dev/null", O_WRONLY); /* which the shim does not wrap */
    atexit(report);
    const char* name = argc > 1 ? argv[1] : "";
    if (strcmp(name, "once") == 0) write_once(), usleep(20000);
    if (strcmp(name, "handler") == 0) write_in_handler();
    if (strcmp(name, "jump") == 0) jump_from_handler();
    if (strcmp(name, "exit") == 0) exit_from_handler();
    if (strcmp(name, "first") == 0) first_in_handler();
    if (strcmp(name, "children") == 0) first_in_children();
    every(0, SIG_IGN);
    return 0;
}
