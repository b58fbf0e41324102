// A HIP program with one of each thing that rocprofv3's files have a row for.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>

#define HIP_OK(call) \
    if ((call) != hipSuccess) fprintf(stderr, "line %d: %s\n", __LINE__, #call), exit(1)

__global__ void plain() {}

// Declares 600 bytes of LDS.
__global__ void with_lds(int* data, int at) {
    __shared__ volatile int declared[150];
    declared[at] = data[0];
    data[1] = declared[at + 1];
}

int main() {
    constexpr size_t bytes = 4 << 20;
    int* on_gpu = nullptr;
    void* on_host = nullptr;
    hipStream_t stream;
    HIP_OK(hipStreamCreate(&stream));
    HIP_OK(hipMalloc(&on_gpu, bytes));
    HIP_OK(hipHostMalloc(&on_host, bytes));
    HIP_OK(hipMemcpyAsync(on_gpu, on_host, bytes, hipMemcpyHostToDevice, stream));
    plain<<<dim3(2, 3, 4), dim3(8, 4, 2), 0, stream>>>();
    with_lds<<<1, 64, 3000, stream>>>(on_gpu, 1);
    HIP_OK(hipStreamSynchronize(stream));
    HIP_OK(hipMemcpy(on_host, on_gpu, bytes, hipMemcpyDeviceToHost));
    HIP_OK(hipFree(on_gpu));
    return 0;
}
