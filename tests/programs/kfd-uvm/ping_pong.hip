// A managed array of 16 MiB goes to the GPU. Then, five times over, the host touches 6 MiB of it,
// from 4 MiB on, and a kernel touches all of it. Prints the array's address.
#include <hip/hip_runtime.h>
#include <keel/gpusim_paging.h>

#include <cstdio>

constexpr size_t mib = 1 << 20;
constexpr size_t array_bytes = 16 * mib;

extern "C" __global__ void relax(char* array) { ++array[threadIdx.x]; }

#ifndef __HIP_DEVICE_COMPILE__
KEEL_GPUSIM_KERNEL(relax, launch) {
    keel_gpusim_gpu_touch(launch, *static_cast<char* const*>(launch->arguments), array_bytes, 1);
}
#endif

int main() {
    char* array = nullptr;
    if (hipMallocManaged(&array, array_bytes) != hipSuccess) return 1;
    printf("%p", static_cast<void*>(array));
    for (int round = 0; round <= 5; ++round) {
        if (round > 0) keel_gpusim_cpu_touch(array + 4 * mib, 6 * mib);
        relax<<<1, 64>>>(array);
        if (hipDeviceSynchronize() != hipSuccess) return 1;
    }
    keel_gpusim_cpu_unmap(array, array_bytes);
    return hipFree(array) != hipSuccess;
}
