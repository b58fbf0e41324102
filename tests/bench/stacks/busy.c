/* A fixed amount of computing, twenty calls deep, which prints how long it took. */
#include <math.h>
#include <stdio.h>
#include <time.h>

static volatile double sink;

__attribute__((noinline)) static void descend(int depth) {
    volatile char frame[200];
    frame[0] = (char)depth;
    for (int i = 0; i < 1000 && depth == 0; ++i) sink = sqrt(sink + i);
    if (depth > 0) descend(frame[0] - 1);
    sink += frame[0];
}

int main(void) {
    struct timespec start;
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int i = 0; i < 300000; ++i) descend(20);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return printf("result seconds=%f\n", (double)(end.tv_sec - start.tv_sec) +
                                             1e-9 * (double)(end.tv_nsec - start.tv_nsec)) < 0;
}
