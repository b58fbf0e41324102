/* faulty-openmp FAULT [repaired]: prints the wall time, in ns, that its fault cost. The threads
 * sleep for their work, and measure it, so that a busy machine changes nothing. */
#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static double work(int ms) {
    const double begin = omp_get_wtime();
    usleep(ms * 1000);
    return (omp_get_wtime() - begin) * 1e9;
}

static double imbalance(int repaired) {
    double ns[2];
#pragma omp parallel num_threads(2)
    ns[omp_get_thread_num()] = work(repaired ? 500 : 200 + 600 * omp_get_thread_num());
    return (ns[1] - ns[0]) / 2;
}

/* Without the queue, the region would last as long as its busiest thread works. */
static double contention(int repaired) {
    double most_work_ns = 0;
    double longest_ns = 0;
#pragma omp parallel num_threads(2) reduction(max : most_work_ns, longest_ns)
    {
        const double begin = omp_get_wtime();
        double work_ns = 0;
        for (int i = 0; i < 3; ++i) {
#pragma omp critical
            if (!repaired) work_ns += work(150);
            work_ns += work(repaired ? 200 : 5);
        }
        most_work_ns = work_ns;
        longest_ns = (omp_get_wtime() - begin) * 1e9;
    }
    return longest_ns - most_work_ns;
}

static double serial(int repaired) {
#pragma omp parallel num_threads(2)
    work(repaired ? 450 : 200);
    const double ns = repaired ? 0 : work(500);
#pragma omp parallel num_threads(2)
    work(repaired ? 450 : 200);
    return ns;
}

static double overhead(int repaired) {
#pragma omp parallel num_threads(2)
    work(0); /* the runtime starts */
    const double begin = omp_get_wtime();
    for (int i = 0; i < (repaired ? 1 : 3000); ++i) {
#pragma omp parallel num_threads(2)
        if (repaired) work(600);
    }
    return (omp_get_wtime() - begin) * 1e9;
}

int main(int argc, char** argv) {
    const int repaired = argc > 2;
    if (!strcmp(argv[1], "imbalance")) printf("%.0f\n", imbalance(repaired));
    if (!strcmp(argv[1], "lock_contention")) printf("%.0f\n", contention(repaired));
    if (!strcmp(argv[1], "serial")) printf("%.0f\n", serial(repaired));
    if (!strcmp(argv[1], "openmp_overhead")) printf("%.0f\n", overhead(repaired));
}
