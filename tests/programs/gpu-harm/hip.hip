// harm-hip SCENARIO [ARG...]
#include <hip/hip_runtime.h>

#include <atomic>
#include <thread>
#include <vector>

#include "observe.hpp"

#define HIP_OK(call) ((call) == hipSuccess ? (void)0 : (void)(puts("failed: " #call), abort()))

extern "C" __global__ void tagged() {}

static void launch(unsigned grid, hipStream_t stream) {
    void* none[1] = {};
    HIP_OK(hipLaunchKernel(reinterpret_cast<const void*>(tagged), grid, 1, none, 0, stream));
}

/// Waits for 100 kernels, and ends at once.
static void waits(const std::string& way, const char* ending) {
    static std::atomic<bool> was_called{false};
    static char host[1 << 16];
    hipStream_t stream = nullptr;
    hipEvent_t event = nullptr;
    void* device = nullptr;
    if (way != "copy") HIP_OK(hipStreamCreate(&stream));
    HIP_OK(hipEventCreateWithFlags(&event, hipEventDisableTiming));
    HIP_OK(hipMalloc(&device, sizeof host));
    for (int i = 0; i < 100; ++i) launch(1, stream);
    if (way == "device") HIP_OK(hipDeviceSynchronize());
    if (way == "stream") HIP_OK(hipStreamSynchronize(stream));
    if (way == "copy") HIP_OK(hipMemcpy(host, device, sizeof host, hipMemcpyDeviceToHost));
    if (way == "event" || way == "event-query") HIP_OK(hipEventRecord(event, stream));
    if (way == "event") HIP_OK(hipEventSynchronize(event));
    while (way == "event-query" && hipEventQuery(event) != hipSuccess) continue;
    while (way == "stream-query" && hipStreamQuery(stream) != hipSuccess) continue;
    if (way == "callback") {
        HIP_OK(hipStreamAddCallback(
            stream, [](hipStream_t, hipError_t, void*) { was_called = true; }, nullptr, 0));
        while (!was_called) continue;
    }
    end_by(ending);
}

/// Eight threads launch on eight streams, which share HIP's four queues. A kernel's grid is the
/// number of its stream. A graph has two kernels.
static void threads(bool use_graphs) {
    constexpr unsigned count = 8;
    constexpr int kernels_each = 400;
    hipStream_t streams[count];
    hipGraphExec_t graphs[count];
    for (hipStream_t& stream : streams) HIP_OK(hipStreamCreate(&stream));
    for (unsigned i = 0; use_graphs && i < count; ++i) {
        hipGraph_t graph = nullptr;
        HIP_OK(hipStreamBeginCapture(streams[i], hipStreamCaptureModeGlobal));
        launch(i + 1, streams[i]);
        launch(i + 1, streams[i]);
        HIP_OK(hipStreamEndCapture(streams[i], &graph));
        HIP_OK(hipGraphInstantiate(&graphs[i], graph, nullptr, nullptr, 0));
    }
    std::vector<std::thread> pool;
    for (unsigned i = 0; i < count; ++i)
        pool.emplace_back([&, i] {
            for (int n = 0; n < kernels_each; n += use_graphs ? 2 : 1)
                use_graphs ? HIP_OK(hipGraphLaunch(graphs[i], streams[i]))
                           : launch(i + 1, streams[i]);
            HIP_OK(hipStreamSynchronize(streams[i]));
        });
    for (std::thread& thread : pool) thread.join();
}

/// Each step is the first of its kind.
static void steps() {
    static char host[1 << 16];
    int number = 0;
    hipStream_t stream = nullptr;
    void* device = nullptr;
    observe("error name", [] { (void)hipGetErrorName(hipErrorNotReady); });
    observe("count", [&] { HIP_OK(hipGetDeviceCount(&number)); });
    observe("get device", [&] { HIP_OK(hipGetDevice(&number)); });
    observe("set device", [] { HIP_OK(hipSetDevice(1)); });
    observe("stream", [&] { HIP_OK(hipStreamCreate(&stream)); });
    observe("allocate", [&] { HIP_OK(hipMalloc(&device, sizeof host)); });
    observe("launch", [&] { launch(1, stream); });
    observe("launches", [&] {
        for (int i = 0; i < 500; ++i) launch(1, stream);
    });
    observe("wait", [&] { HIP_OK(hipStreamSynchronize(stream)); });
    observe("copy", [&] { HIP_OK(hipMemcpy(device, host, sizeof host, hipMemcpyHostToDevice)); });
    observe("pause", [] { (void)hipProfilerStop(); });
    observe("resume", [] { (void)hipProfilerStart(); });
    observe("free", [&] { HIP_OK(hipFree(device)); });
    observe("destroy stream", [&] { HIP_OK(hipStreamDestroy(stream)); });
}

int main(int argc, char** argv) {
    const std::string scenario = argc > 1 ? argv[1] : "";
    if (scenario == "waits") waits(argv[2], argv[3]);
    if (scenario == "threads") threads(argc > 2);
    if (scenario == "steps") steps();
    if (scenario != "start") return 0;
    // Tries twice, and goes on whatever HIP says.
    for (int attempt = 0; attempt < 2; ++attempt) {
        void* device = nullptr;
        printf("hipMalloc gave %d\n", hipMalloc(&device, 4096));
    }
    if (argc > 2) fflush(stdout), end_by(argv[2]);
    return 7;
}
