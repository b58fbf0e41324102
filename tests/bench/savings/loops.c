/* bench-loops FINDING [fixed]: an OpenMP loop with one fault. "fixed" follows Keel's advice. */
#include <omp.h>
#include <stdio.h>
#include <string.h>

static double work(long steps) {
    volatile double sum = 0;
    for (long i = 0; i < steps; ++i) sum += 1;
    return sum;
}

static double triangle(int is_fixed) {
    double total = 0;
    omp_set_schedule(is_fixed ? omp_sched_dynamic : omp_sched_static, 0);
#pragma omp parallel for schedule(runtime) reduction(+ : total) num_threads(2)
    for (long row = 0; row < 1000; ++row) total += work(1000 * row);
    return total;
}

static double critical(int is_fixed) {
    double total = 0;
#pragma omp parallel for num_threads(2)
    for (long row = 0; row < 1000; ++row) {
        const double outside = is_fixed ? work(300000) : 0;
#pragma omp critical
        total += is_fixed ? outside : work(300000);
    }
    return total;
}

int main(int argc, char** argv) {
    const double begin_s = omp_get_wtime();
    (strcmp(argv[1], "imbalance") == 0 ? triangle : critical)(argc > 2);
    printf("{\"all_ns\": %.0f}\n", (omp_get_wtime() - begin_s) * 1e9);
}
