/* Empty regions on one thread, so that nearly all of the time is in callbacks and stacks. */
#include <omp.h>
#include <stdio.h>

static volatile int sink;

int main(void) {
    enum { regions = 1000000 };
#pragma omp parallel num_threads(1)
    sink = 1;
    const double start = omp_get_wtime();
    for (int i = 0; i < regions; ++i) {
#pragma omp parallel num_threads(1)
        sink = i;
    }
    return printf("result ns=%f\n", 1e9 * (omp_get_wtime() - start) / regions) < 0;
}
