/* One region, begun from two places. Only its worker computes, and three times as long for the
 * second. */
#include <omp.h>
#include <time.h>
#include <unistd.h>

static volatile double sink;

__attribute__((noinline)) static void crunch(double seconds) {
    struct timespec now = {0};
    for (double end = -1, time = 0; end < 0 || time < end;) {
        for (int i = 0; i < 300000; ++i) sink = sink * 0.5 + i; /* planted: crunch */
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
        time = (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
        if (end < 0) end = time + seconds;
    }
}

__attribute__((noinline)) static void solve(double seconds) {
#pragma omp parallel num_threads(2) /* planted: region */
    if (omp_get_thread_num() == 1) crunch(seconds);
    sink = 0;
}

int main(void) {
    solve(0.25); /* planted: first */
    solve(0.75); /* planted: second */
    return usleep(1);
}
