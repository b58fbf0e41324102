/* For ThreadSanitizer. With no argument it has no race. With one, the second thread writes what the
 * first wrote well before. In between, each starts a region, so Keel does work that must not seem
 * to order the two. */
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

int total;

int main(int argc, char** argv) {
    (void)argv;
#pragma omp parallel num_threads(2)
    {
        if (argc > 1) {
            if (omp_get_thread_num() == 1) usleep(200000);
            if (omp_get_thread_num() == 0) total++;
#pragma omp parallel if (0)
            usleep(1);
            if (omp_get_thread_num() == 1) total++;
        }
#pragma omp barrier
#pragma omp critical
        total++;
#pragma omp barrier
#pragma omp critical
        total++;
    }
    printf("total=%d\n", total);
    return 0;
}
