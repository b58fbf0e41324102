/* The ways in which programs multiply, and tidy up after their libraries. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenarios.h"

static const char self[] = "/proc/self/exe";
static char* const child_arguments[] = {"faults", "marks", "10", NULL};

static void on_threads(long count, void* (*body)(void*), void* argument) {
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 64 << 10);
    pthread_t* threads = calloc((size_t)count, sizeof *threads);
    for (long i = 0; i < count; ++i)
        if (pthread_create(&threads[i], &small, body, argument) != 0) abort();
    for (long i = 0; i < count; ++i) pthread_join(threads[i], NULL);
    free(threads);
}

static pid_t marks_in(pid_t child) {
    if (child != 0) return child;
    make_marks(10);
    _exit(7);
}

static pid_t by_fork(void) { return marks_in(fork()); }
static pid_t by_system_call(void) { return marks_in((pid_t)syscall(SYS_fork)); }

static pid_t by_vfork(void) {
    const pid_t child = vfork();  // NOLINT(*insecureAPI.vfork,bugprone-unsafe-functions)
    if (child != 0) return child;
    execv(self, child_arguments);
    _exit(1);
}

static pid_t by_fork_and_exec(void) {
    const pid_t child = fork();
    if (child != 0) return child;
    execv(self, child_arguments);
    _exit(1);
}

static pid_t by_spawn(void) {
    pid_t child = -1;
    posix_spawn(&child, self, NULL, NULL, child_arguments, environ);
    return child;
}

static pid_t (*start_child)(void);

static void* have_children(void* count) {
    for (long i = 0; i < (long)count; ++i) {
        make_marks(2000);
        int status = 0;
        if (waitpid(start_child(), &status, 0) < 0 || status != 7 << 8) say("a child failed");
    }
    return NULL;
}

/* Four threads each have this many children, while the others record. */
#define FROM_THREADS(name, how)                        \
    static void name(long children) {                  \
        start_child = how;                             \
        on_threads(4, have_children, (void*)children); \
    }
FROM_THREADS(forks, by_fork)
FROM_THREADS(execs, by_fork_and_exec)
FROM_THREADS(vforks, by_vfork)
FROM_THREADS(spawns, by_spawn)

/* After a raw fork, only a process with no other thread at work may go on using libc. */
static void raw_fork(long children) {
    start_child = by_system_call;
    have_children((void*)children);
}

static void exec_self(long marks) {
    make_marks(marks);
    execv(self, child_arguments);
}

/* Closes every descriptor, fills the whole table with its own file, and moves away. */
/* Returns the empty file that now has all the numbers. */
static int take_every_descriptor(void) {
    closefrom(3);
    const int own = memfd_create("own", 0);
    for (int fd = own + 1; fd < 1000; ++fd) dup2(own, fd);
    return own;
}

static void tidy_up(long marks) {
    make_marks(marks);
    dprintf(STDOUT_FILENO, "first descriptor %d\n", open("/dev/null", O_RDONLY));
    const int own = take_every_descriptor();
    if (chdir("/") != 0) abort();
    errno = EDOM;
    make_marks(marks);
    say(errno == EDOM ? "errno is kept" : "errno changed");
    usleep(100000);
    dprintf(STDOUT_FILENO, "own file has %ld bytes\n", lseek(own, 0, SEEK_END));
}

/* Under stall.c, the numbers change hands between the start of a write and its system call. */
static void tidy_up_in_write(long marks) {
    make_marks(1);
    close(creat("stalled", 0666));
    make_marks(marks);
    usleep(300000);
    const int own = take_every_descriptor();
    unlink("stalled");
    usleep(100000);
    dprintf(STDOUT_FILENO, "own file has %ld bytes\n", lseek(own, 0, SEEK_END));
}

static void watch_descriptors(long marks) {
    make_marks(marks);
    int held = 0;
    for (int fd = 0; fd < 1024; ++fd) held += fcntl(fd, F_GETFD) >= 0;
    const int next = dup(STDOUT_FILENO);
    close(next);
    int surprises = 0;
    for (long i = 0; i < 10 * marks; ++i) {
        const int fd = dup(STDOUT_FILENO);
        surprises += fd != next;
        close(fd);
    }
    dprintf(STDOUT_FILENO, "%d descriptors, the next is %d but %d times\n", held, next, surprises);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){next, next});
    make_marks(marks);
}

/* Goes on in a session of its own, long after the process that was started has ended. */
static void detach(long marks) {
    if (fork() != 0) exit(0);
    setsid();
    make_marks(marks);
    wait_for_go();
    tidy_up(marks);
}

static void* two_marks(void* everyone) {
    make_marks(2);
    if (everyone != NULL) pthread_barrier_wait(everyone);
    return NULL;
}

static void short_threads(long count) {
    for (long i = 0; i < count; ++i) on_threads(1, two_marks, NULL);
}

static void crowd(long count) {
    pthread_barrier_t everyone;
    pthread_barrier_init(&everyone, NULL, (unsigned)count);
    on_threads(count, two_marks, &everyone);
}

const Scenario processes[] = {{"fork", forks},
                              {"raw-fork", raw_fork},
                              {"fork-exec", execs},
                              {"vfork", vforks},
                              {"posix_spawn", spawns},
                              {"exec", exec_self},
                              {"tidy", tidy_up},
                              {"tidy-in-write", tidy_up_in_write},
                              {"watch-descriptors", watch_descriptors},
                              {"daemon", detach},
                              {"short-threads", short_threads},
                              {"crowd", crowd},
                              {NULL, NULL}};
