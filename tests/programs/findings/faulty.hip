// faulty-hip FAULT [repaired]. On the simulator a kernel lasts 10 us and 1 ns for each work-item.
#include <hip/hip_runtime.h>
#include <keel/gpusim_paging.h>
#include <unistd.h>

#include <string>

constexpr size_t block_bytes = 8 << 20;

extern "C" __global__ void solve() {}
extern "C" __global__ void tiny() {}
extern "C" __global__ void sweep(char* array) { ++array[threadIdx.x]; }

#ifndef __HIP_DEVICE_COMPILE__
KEEL_GPUSIM_KERNEL(sweep, launch) {
    keel_gpusim_gpu_touch(launch, *static_cast<char* const*>(launch->arguments), block_bytes, 1);
}
#endif

namespace {

void check(hipError_t status) {
    if (status != hipSuccess) exit(1);
}

void solve_for(unsigned ms, hipStream_t stream = nullptr) {
    solve<<<ms * 1000, 1000, 0, stream>>>();
}

void idle(bool repaired) {
    for (int i = 0; i < 6; ++i) {
        solve_for(100);
        if (!repaired) check(hipDeviceSynchronize());
        usleep(60'000);
    }
}

void launches(bool repaired) {
    if (repaired) return solve_for(300);
    for (int i = 0; i < 2500; ++i) {
        tiny<<<1, 64>>>();
        usleep(100);  // A thread that spun instead would lose its core on a busy machine.
    }
}

void copies(bool same_buffer, bool repaired) {
    char* host = nullptr;
    char* device = nullptr;
    hipStream_t copying = nullptr;
    hipStream_t computing = nullptr;
    check(hipHostMalloc(&host, 2 * block_bytes));
    check(hipMalloc(&device, 2 * block_bytes));
    check(hipStreamCreate(&copying));
    check(hipStreamCreate(&computing));
    if (repaired) solve_for(900, computing);
    for (size_t i = 0; i < (repaired && same_buffer ? 1 : 40); ++i) {
        const size_t offset = same_buffer ? 0 : 4096 * i;
        check(hipMemcpyAsync(device + offset, host + offset, block_bytes, hipMemcpyHostToDevice,
                             copying));
        if (!repaired) solve_for(1, copying);
    }
}

void thrashing(bool repaired) {
    char* array = nullptr;
    check(hipMallocManaged(&array, block_bytes));
    for (int i = 0; i < 40; ++i) {
        if (!repaired) keel_gpusim_cpu_touch(array, block_bytes);
        sweep<<<1, 64>>>(array);
        check(hipDeviceSynchronize());
    }
}

}  // namespace

int main(int argc, char** argv) {
    const std::string fault = argv[1];
    const bool repaired = argc > 2;
    if (fault == "gpu_idle") idle(repaired);
    if (fault == "launch_bound") launches(repaired);
    if (fault == "repeated_copy" || fault == "exposed_copy")
        copies(fault == "repeated_copy", repaired);
    if (fault == "thrashing") thrashing(repaired);
    check(hipDeviceSynchronize());
}
