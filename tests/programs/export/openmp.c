/* Regions, loops, locks and dependent tasks: the OpenMP events that nest, tie and draw arrows. */
#include <stdio.h>

int main(void) {
    long sum = 0, chain = 0;
    for (int step = 0; step < 5; ++step) {
#pragma omp parallel num_threads(3)
        {
#pragma omp for reduction(+ : sum) schedule(dynamic, 10)
            for (int i = 0; i < 100; ++i) sum += i;
#pragma omp single
            for (int i = 0; i < 4; ++i) {
#pragma omp task depend(inout : chain)
                ++chain;
            }
#pragma omp critical
            ++sum;
        }
    }
    printf("%ld %ld\n", sum, chain);
    return 0;
}
