// Small CUDA programs, chosen by the first argument.
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <thread>

extern "C" cudaError_t cudaProfilerStart();
extern "C" cudaError_t cudaProfilerStop();

__global__ void bump(int* counter) { atomicAdd(counter, 1); }

__global__ void spin(unsigned long long ns) {
    unsigned long long begin = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(begin));
    for (unsigned long long now = begin; now - begin < ns;)
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
}

namespace {

int* counter = nullptr;

double now_ns() {
    timespec now{};
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

void bump_times(int count, cudaStream_t stream = nullptr) {
    for (int i = 0; i < count; ++i) bump<<<1, 1, 0, stream>>>(counter);
}

void basics() {
    static char host[4096];
    cudaStream_t stream = nullptr;
    cudaStreamCreate(&stream);
    std::printf("host=%p device=%p\n", static_cast<void*>(host), static_cast<void*>(counter));
    nvtxRangePushA("work");
    cudaMemcpy(counter, host, sizeof host, cudaMemcpyHostToDevice);
    cudaMemsetAsync(counter, 7, 1024, stream);
    bump<<<dim3(2, 3, 4), dim3(5, 6, 7), 128, stream>>>(counter);
    spin<<<1, 1>>>(20'000'000);
    cudaDeviceSynchronize();
    nvtxRangePop();
    std::thread([] { bump_times(1); }).join();
    int device = 0;
    cudaGetDevice(&device);
    void* too_much = nullptr;
    cudaMalloc(&too_much, size_t{1} << 50);
    cudaGetLastError();
}

cudaGraphExec_t three_bumps(cudaStream_t stream) {
    cudaGraph_t captured = nullptr;
    cudaGraphExec_t ready = nullptr;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    bump_times(3, stream);
    cudaStreamEndCapture(stream, &captured);
    cudaGraphInstantiate(&ready, captured, 0);
    return ready;
}

void graph() {
    cudaStream_t stream = nullptr;
    cudaStreamCreate(&stream);
    const cudaGraphExec_t ready = three_bumps(stream);
    for (int i = 0; i < 5; ++i) cudaGraphLaunch(ready, stream);
}

void pauses() {
    bump_times(1);
    cudaProfilerStop();
    bump_times(10);
    cudaProfilerStart();
    bump_times(100);
    cudaProfilerStop();
    bump_times(1000);
}

/// Pauses that are long enough for Keel to switch CUPTI's timing off.
void long_pauses() {
    cudaStream_t stream = nullptr;
    cudaStreamCreate(&stream);
    const cudaGraphExec_t made_before = three_bumps(stream);
    cudaGraphLaunch(made_before, stream);
    spin<<<1, 1>>>(1'500'000'000);  // it and the next are still queued when timing goes off
    bump_times(1);
    cudaProfilerStop();
    sleep(2);
    bump_times(10);
    const cudaGraphExec_t made_during = three_bumps(stream);
    cudaGraphLaunch(made_before, stream);
    cudaGraphLaunch(made_during, stream);
    cudaProfilerStart();
    cudaGraphLaunch(made_during, stream);
    cudaGraphLaunch(made_before, stream);
    bump_times(100);
    cudaProfilerStop();
    sleep(1);
    cudaProfilerStart();
    cudaGraphLaunch(three_bumps(stream), stream);  // timing comes on in the middle of a capture
    cudaMemset(counter, 0, sizeof(int));
}

/// A child that exits normally, then a device that is reset with records not yet handed over.
void fork_and_reset() {
    bump_times(10);
    if (fork() == 0) std::exit(0);
    wait(nullptr);
    bump_times(10);
    cudaDeviceSynchronize();
    cudaDeviceReset();
    cudaMalloc(&counter, sizeof(int));
    bump_times(10);
}

/// Keeps the GPU's queue from running dry for five seconds, and is killed.
void killed(int kernel_us) {
    cudaEvent_t previous[2];
    for (cudaEvent_t& event : previous) cudaEventCreate(&event);
    const double begin_ns = now_ns();
    for (int i = 0; now_ns() - begin_ns < 5e9; ++i) {
        cudaEventSynchronize(previous[i % 2]);
        spin<<<1, 1>>>(kernel_us * 1000ULL);
        cudaEventRecord(previous[i % 2]);
    }
    std::printf("%.0f\n", now_ns());
    std::fflush(stdout);
    std::raise(SIGKILL);
}

/// Finishes 3,000 kernels, and is killed while the next one hangs.
void hang() {
    bump_times(3000);
    spin<<<1, 1>>>(20'000'000'000);
    sleep(3);
    std::raise(SIGKILL);
}

/// Replays a graph of 1,000 kernels.
void long_graph(int launches) {
    cudaStream_t stream = nullptr;
    cudaGraph_t captured = nullptr;
    cudaGraphExec_t ready = nullptr;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    bump_times(1000, stream);
    cudaStreamEndCapture(stream, &captured);
    cudaGraphInstantiate(&ready, captured, 0);
    const double begin_ns = now_ns();
    for (int i = 0; i < launches; ++i) {
        cudaGraphLaunch(ready, stream);
        if (i % 10 == 9) cudaStreamSynchronize(stream);
        if (i % 5000 != 4999) continue;
        size_t free_bytes = 0;
        size_t all_bytes = 0;
        cudaMemGetInfo(&free_bytes, &all_bytes);
        std::printf("launches=%d free_mib=%zu seconds=%.1f\n", i + 1, free_bytes >> 20,
                    (now_ns() - begin_ns) / 1e9);
        std::fflush(stdout);
    }
}

/// Eight copies of 256 bytes in one call.
void batch() {
#if CUDART_VERSION >= 13000
    constexpr size_t count = 8;
    void* to[count];
    const void* from[count];
    size_t sizes[count];
    for (size_t i = 0; i < count; ++i) {
        from[i] = counter + 64 * i;
        to[i] = counter + 64 * (count + i);
        sizes[i] = 256;
    }
    cudaStream_t stream = nullptr;
    cudaStreamCreate(&stream);
    cudaMemcpyAttributes attributes{};
    attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    size_t first = 0;
    if (cudaMemcpyBatchAsync(to, from, sizes, count, &attributes, &first, 1, stream) == cudaSuccess)
        std::puts("copied");
#endif
}

/// Asks for CUPTI's one subscription, as a profiler inside the program does.
void subscribe(const char* library) {
    using Callback = void (*)(void*, int, unsigned, const void*);
    const auto function = reinterpret_cast<int (*)(void**, Callback, void*)>(
        dlsym(dlopen(library, RTLD_LAZY), "cuptiSubscribe"));
    void* subscriber = nullptr;
    const Callback ignore = [](void*, int, unsigned, const void*) {};
    std::printf("subscribed %d\n", function(&subscriber, ignore, nullptr));
}

void launch_loop(int launches) {
    bump_times(1);
    cudaDeviceSynchronize();
    const double begin_ns = now_ns();
    bump_times(launches);
    cudaDeviceSynchronize();
    std::printf("result launch_ns=%.0f\n", (now_ns() - begin_ns) / launches);
}

}  // namespace

int main(int argc, char** argv) {
    const auto is = [&](const char* name) { return argc > 1 && std::strcmp(argv[1], name) == 0; };
    if (is("subscribe_first")) subscribe(argv[2]);
    if (cudaMalloc(&counter, 4096) != cudaSuccess) return 77;  // no GPU
    if (is("basics")) basics();
    if (is("graph")) graph();
    if (is("pauses")) pauses();
    if (is("long_pauses")) long_pauses();
    if (is("fork_and_reset")) fork_and_reset();
    if (is("killed")) killed(std::atoi(argv[2]));
    if (is("hang")) hang();
    if (is("long_graph")) long_graph(std::atoi(argv[2]));
    if (is("batch")) batch();
    if (is("_exit")) {
        bump_times(10);
        _exit(cudaDeviceSynchronize() != cudaSuccess);
    }
    if (is("launch_loop")) launch_loop(200'000);
    if (is("unfinished")) {
        spin<<<1, 1>>>(1'000'000'000);
        return 0;
    }
    return cudaDeviceSynchronize() != cudaSuccess;
}
