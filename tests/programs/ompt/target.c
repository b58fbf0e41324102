// Three target regions, with the host as the device: offload events without a GPU.
#include <omp.h>
#include <stdio.h>

int main(void) {
    if (omp_get_num_devices() < 1) return fputs("no offload device\n", stderr), 1;
    long data[128] = {0};
    for (int i = 0; i < 3; ++i) {
#pragma omp target map(tofrom : data)
        ++data[0];
    }
    // This one starts the runtime's helper threads, which wait in a region of their own.
#pragma omp target update to(data) nowait
#pragma omp taskwait
    return data[0] != 3;
}
