/* OpenMP offload. The stand-in only counts, so the data must come back as it was sent. */
#include <keel/gpusim.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>

enum { count = 4096 };
static int data[count];
static int regions;

KEEL_GPUSIM_ANY_KERNEL(launch) { regions += strstr(launch->name, "_main_l") != NULL; }

int main(void) {
    for (int i = 0; i < count; ++i) data[i] = i;
#pragma omp target enter data map(to : data)
    memset(data, 0, sizeof data);
#pragma omp target teams distribute parallel for
    for (int i = 0; i < count; ++i) data[i] = -1;
#pragma omp target exit data map(from : data)
    printf("%d devices, %d regions, last %d\n", omp_get_num_devices(), regions, data[count - 1]);
}
