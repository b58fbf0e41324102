/* faults-confined STEP...: takes these steps in turn, most of which give up some right. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <keel/markers.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { nobody = 65534 };

static int use_every_descriptor(void) {
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64});
    while (open("/dev/null", O_RDONLY) >= 0) continue;
    return 0;
}

static int use_all_memory(void) { return setrlimit(RLIMIT_AS, &(struct rlimit){0, RLIM_INFINITY}); }

static pthread_barrier_t start;

static void* ten_marks(void* unused) {
    pthread_barrier_wait(&start);
    for (int i = 0; i < 10; ++i) keel_mark("made");
    return unused;
}

/* A new thread makes ten marks while nothing more can be mapped. */
static int record_without_memory(void) {
    pthread_t thread;
    pthread_barrier_init(&start, NULL, 2);
    pthread_create(&thread, NULL, ten_marks, NULL);
    use_all_memory();
    pthread_barrier_wait(&start);
    pthread_join(thread, NULL);
    return setrlimit(RLIMIT_AS, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});
}

/* The parent waits, and the child takes the remaining steps. */
static int go_on_in_child(void) {
    fflush(stdout);
    if (fork() == 0) return 0;
    int status = 0;
    wait(&status);
    exit(WEXITSTATUS(status));
}

static int take(const char* step) {
    for (long count = atol(step); count > 0; --count) keel_mark("made");
    if (strcmp(step, "nofile") == 0) return use_every_descriptor();
    if (strcmp(step, "nomemory") == 0) return use_all_memory();
    if (strcmp(step, "thread-nomemory") == 0) return record_without_memory();
    if (strcmp(step, "fork") == 0) return go_on_in_child();
    if (strcmp(step, "setuid") == 0) return setgid(nobody) | setuid(nobody);
    if (strcmp(step, "chroot") == 0) return mkdir("jail", 0777) | chroot("jail") | chdir("/");
    if (strcmp(step, "unshare") == 0) return unshare(CLONE_NEWUSER);
    if (strcmp(step, "unshare-pids") == 0) return unshare(CLONE_NEWUSER | CLONE_NEWPID);
    if (strcmp(step, "unshare-nonsense") == 0) return unshare(CLONE_PTRACE);
    if (strcmp(step, "setns") == 0) return setns(open("/proc/self/ns/mnt", O_RDONLY), 0);
    return 0;
}

int main(int argc, char** argv) {
    for (int i = 1; i < argc; ++i)
        printf("%s: %s\n", argv[i], take(argv[i]) == 0 ? "ok" : strerror(errno));
    return 0;
}
