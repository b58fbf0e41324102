/* Runs a target region, on the host if there is no GPU, and ends with status 7. */
#include <omp.h>
#include <stdio.h>

int main(void) {
    printf("%d devices\n", omp_get_num_devices());
    fflush(stdout);
    int value = 0;
#pragma omp target map(tofrom : value)
    ++value;
    return 7;
}
