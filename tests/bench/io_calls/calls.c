/* The CPU time of the cheapest calls that io-tracer records. Each figure is the least of its
 * batches. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static int zero_fd, null_fd;
static FILE* stream;
static char byte;

static long one_read(void) { return read(zero_fd, &byte, 1); }
static long one_write(void) { return write(null_fd, &byte, 1); }
static long one_fwrite(void) { return (long)fwrite("sixteen bytes...", 1, 16, stream); }
static long one_open(void) { return close(open("/dev/null", O_RDONLY)); }

static double now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void measure(const char* name, long (*call)(void), int count) {
    double least = 1e18;
    for (int batch = 0; batch < 10; ++batch) {
        const double start = now_ns();
        for (int i = 0; i < count; ++i) call();
        const double each = (now_ns() - start) / count;
        if (each < least) least = each;
    }
    printf("result %s=%.2f\n", name, least);
}

static void* idle(void* unused) {
    pause();
    return unused;
}

/* With any argument, it has a second thread. */
int main(int argc, char** argv) {
    pthread_t thread;
    if (argc > 1 && pthread_create(&thread, NULL, idle, argv) != 0) return 1;
    zero_fd = open("/dev/zero", O_RDONLY);
    null_fd = open("/dev/null", O_WRONLY);
    stream = fopen("/dev/null", "w");
    measure("read", one_read, 20000);
    measure("write", one_write, 20000);
    measure("fwrite", one_fwrite, 20000);
    measure("open", one_open, 1000);
    return 0;
}
