/* Frames of every shape that compilers make. Each calls probe_and_print. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

int probe_and_print(const char* name);

static volatile int sink;
static volatile size_t some_bytes = 5000;

#define FRAME __attribute__((noinline)) static

FRAME void recurse(int depth, const char* name) {
    if (depth > 0)
        recurse(depth - 1, name);
    else
        probe_and_print(name);
    sink = depth;
}

FRAME void grow(const char* name) {
    char* room = alloca(some_bytes);
    memset(room, 1, some_bytes);
    recurse(2, name);
    sink = (unsigned char)room[sink];
}

/* With both, GCC finds its caller through a pointer that it keeps in the frame. */
FRAME void grow_aligned(int a, int b, int c, int d, int e, int f, const char* name) {
    volatile char aligned[64] __attribute__((aligned(64))) = {(char)(a + b + c + d + e + f)};
    char* room = alloca(some_bytes);
    memset(room, aligned[0], some_bytes);
    grow(name);
    sink = (unsigned char)room[sink] + aligned[1];
}

FRAME void large(const char* name) {
    volatile char room[300000];
    room[sink] = 1;
    recurse(1, name);
    sink = (unsigned char)room[0];
}

static int compare(const void* a, const void* b) {
    recurse(0, "callback");
    return *(const int*)a - *(const int*)b;
}

static void* on_thread(void* unused) {
    grow("thread");
    return unused;
}

static void on_signal(int signal) { recurse(signal - SIGUSR1, "signal"); }

int main(int argc, char** argv) {
    (void)argv;
    for (int round = 0; round < 2; ++round) { /* the second time, all is remembered */
        recurse(100, "deep");
        grow("alloca");
        grow_aligned(argc, sink, sink, sink, sink, sink, "aligned");
        large("large");
        int pair[] = {2, 1};
        qsort(pair, 2, sizeof pair[0], compare);
        pthread_t thread;
        pthread_create(&thread, NULL, on_thread, NULL);
        pthread_join(thread, NULL);
        (void)signal(SIGUSR1, on_signal);
        (void)raise(SIGUSR1);
    }
    return 0;
}
