// gpusim-hip [LAUNCHES]: an ordinary HIP program that checks its own results. With a number it
// launches that many empty kernels in one burst instead, and with "rectangles" it copies two.
#include <hip/hip_runtime.h>
#include <keel/gpusim.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <vector>

#define EXPECT(condition) \
    if (!(condition)) fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)
#define HIP_OK(call) EXPECT((call) == hipSuccess)

extern "C" __global__ void add(int* data, int count, int value) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) data[i] += value;
}

KEEL_GPUSIM_KERNEL(add, launch) {
    struct Arguments {
        int* data;
        int count;
        int value;
    };
    const auto* arguments = static_cast<const Arguments*>(launch->arguments);
    for (int i = 0; i < arguments->count; ++i) arguments->data[i] += arguments->value;
}

__global__ void nothing() {}

static void add_on_two_streams(int count) {
    const size_t bytes = count * sizeof(int);
    std::vector<int> in(count);
    std::vector<int> out(count);
    std::iota(in.begin(), in.end(), 1);
    int* a = nullptr;
    int* b = nullptr;
    hipStream_t first;
    hipStream_t second;
    hipEvent_t begin;
    hipEvent_t end;
    HIP_OK(hipMalloc(&a, bytes));
    HIP_OK(hipMalloc(&b, bytes));
    HIP_OK(hipStreamCreate(&first));
    HIP_OK(hipStreamCreate(&second));
    HIP_OK(hipEventCreate(&begin));
    HIP_OK(hipEventCreate(&end));

    HIP_OK(hipMemset(b, 1, bytes));
    HIP_OK(hipMemcpy(out.data(), b, bytes, hipMemcpyDeviceToHost));
    EXPECT(out == std::vector<int>(count, 0x01010101));

    HIP_OK(hipMemcpy(a, in.data(), bytes, hipMemcpyHostToDevice));
    HIP_OK(hipEventRecord(begin, first));
    for (int i = 0; i < 10; ++i) add<<<count / 256 + 1, 256, 0, first>>>(a, count, 2);
    HIP_OK(hipEventRecord(end, first));
    HIP_OK(hipStreamWaitEvent(second, end, 0));
    HIP_OK(hipMemcpyAsync(b, a, bytes, hipMemcpyDeviceToDevice, second));
    HIP_OK(hipMemcpyAsync(out.data(), b, bytes, hipMemcpyDeviceToHost, second));
    HIP_OK(hipStreamSynchronize(second));
    for (int i = 0; i < count; ++i) EXPECT(out[i] == in[i] + 20);

    float ms = 0;
    HIP_OK(hipEventSynchronize(end));
    HIP_OK(hipEventElapsedTime(&ms, begin, end));
    EXPECT(ms * 1e6 >= 10.0 * (10'000 + count));  // what ten kernels take on the simulator
    HIP_OK(hipStreamDestroy(first));
    HIP_OK(hipStreamDestroy(second));
    HIP_OK(hipFree(a));
    HIP_OK(hipFree(b));
}

/// As a library, it waits for one of HIP's own kernels while dlopen holds the loader's lock.
static const bool filled_early = [] {
    if (getenv("GPUSIM_FILL_EARLY") == nullptr) return false;
    void* device = nullptr;
    char last = 0;
    HIP_OK(hipMalloc(&device, 4096));
    HIP_OK(hipMemset(device, 7, 4096));
    HIP_OK(hipMemcpy(&last, static_cast<char*>(device) + 4095, 1, hipMemcpyDeviceToHost));
    return last == 7;
}();

extern "C" int run_library() { return filled_early ? 0 : 1; }

/// Ten rows each, of 128 and of 101 bytes, within a GPU.
static int copy_rectangles() {
    char* memory = nullptr;
    HIP_OK(hipMalloc(&memory, 1 << 20));
    printf("memory %p\n", static_cast<void*>(memory));
    for (const size_t width : {128, 101})
        HIP_OK(
            hipMemcpy2D(memory + 65536, 512, memory + 32, 256, width, 10, hipMemcpyDeviceToDevice));
    return hipDeviceSynchronize() == hipSuccess ? 0 : 1;
}

int main(int argc, char** argv) {
    if (argc > 1 && strcmp(argv[1], "rectangles") == 0) return copy_rectangles();
    if (argc > 1) {
        for (int left = atoi(argv[1]); left > 0; --left) nothing<<<1, 64>>>();
        HIP_OK(hipDeviceSynchronize());
        return 0;
    }
    int devices = 0;
    HIP_OK(hipGetDeviceCount(&devices));
    for (int device = 0; device < devices; ++device) {
        HIP_OK(hipSetDevice(device));
        for (const int count : {3, 1001, 1 << 20})  // the runtime picks a way to copy by size
            add_on_two_streams(count);
    }
    printf("%d devices\n", devices);
}
