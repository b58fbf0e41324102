// An ordinary HIP program, and also a library for Python: run(WHAT, CODE_OBJECT).
//
// Each kernel and copy has a size of its own, and is announced in a line of JSON with the call that
// starts it, its stream by order of creation, and its device.
#include <hip/hip_ext.h>
#include <hip/hip_runtime.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#define ROCTX_WEAK
#include "../markers/roctx.h"

#define HIP_OK(call) \
    if ((call) != hipSuccess) fprintf(stderr, "line %d: %s\n", __LINE__, #call), exit(1)

// What a program that is compiled for per-thread default streams calls.
extern "C" hipError_t hipLaunchKernel_spt(const void*, dim3, dim3, void**, size_t, hipStream_t);

__global__ void nothing() {}

static const void* kernel() { return reinterpret_cast<const void*>(nothing); }

static unsigned announce(const char* call, int stream, int device = 0) {
    static unsigned blocks = 1000;
    printf(R"({"grid":%u,"call":"%s","stream":%d,"device":%d})", ++blocks, call, stream, device);
    puts("");
    return blocks;
}

static size_t announce_copy(const char* call, int stream, int device = 0) {
    static size_t bytes = 4 << 20;
    printf(R"({"bytes":%zu,"call":"%s","stream":%d,"device":%d})", bytes += 4096, call, stream,
           device);
    puts("");
    return bytes;
}

static void launch_module(const char* code_object, hipStream_t stream) {
    hipModule_t module;
    hipFunction_t idle;
    HIP_OK(hipModuleLoad(&module, code_object));
    HIP_OK(hipModuleGetFunction(&idle, module, "idle"));
    void* none[1] = {};
    HIP_OK(hipModuleLaunchKernel(idle, announce("hipModuleLaunchKernel", 1), 1, 1, 1, 1, 1, 0,
                                 stream, none, nullptr));
    HIP_OK(hipExtModuleLaunchKernel(idle, announce("hipExtModuleLaunchKernel", 1), 1, 1, 1, 1, 1, 0,
                                    stream, none, nullptr, nullptr, nullptr, 0));
}

static void launch_graph(hipStream_t captured, hipStream_t launched, void* gpu, void* pinned) {
    hipGraph_t graph;
    hipGraphExec_t executable;
    HIP_OK(hipStreamBeginCapture(captured, hipStreamCaptureModeGlobal));
    HIP_OK(hipMemcpyAsync(gpu, pinned, announce_copy("hipGraphLaunch", 3), hipMemcpyHostToDevice,
                          captured));
    nothing<<<announce("hipGraphLaunch", 3), 1, 0, captured>>>();
    nothing<<<announce("hipGraphLaunch", 3), 1, 0, captured>>>();
    HIP_OK(hipStreamEndCapture(captured, &graph));
    HIP_OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    HIP_OK(hipGraphLaunch(executable, launched));
}

static void launches(const char* code_object) {
    std::vector<hipStream_t> streams(41);  // HIP has four hardware queues for them
    for (size_t number = 1; number < streams.size(); ++number)
        HIP_OK(hipStreamCreate(&streams[number]));
    void* gpu = nullptr;
    void* pinned = nullptr;
    HIP_OK(hipMalloc(&gpu, 8 << 20));
    HIP_OK(hipHostMalloc(&pinned, 8 << 20));
    void* none[1] = {};

    if (roctxRangePushA != nullptr) roctxRangePushA("every stream");
    for (int number = 40; number >= 0; --number)
        nothing<<<announce("hipLaunchKernel", number), 1, 0, streams[number]>>>();
    HIP_OK(hipMemcpyAsync(gpu, pinned, announce_copy("hipMemcpyAsync", 7), hipMemcpyHostToDevice,
                          streams[7]));
    HIP_OK(hipMemcpy(pinned, gpu, announce_copy("hipMemcpy", 0), hipMemcpyDeviceToHost));
    if (roctxRangePop != nullptr) roctxRangePop();

    HIP_OK(hipExtLaunchKernel(kernel(), announce("hipExtLaunchKernel", 2), 1, none, 0, streams[2],
                              nullptr, nullptr, 0));
    HIP_OK(hipConfigureCall(announce("hipLaunchByPtr", 5), 1, 0, streams[5]));
    HIP_OK(hipLaunchByPtr(kernel()));
    launch_module(code_object, streams[1]);
    launch_graph(streams[2], streams[3], gpu, pinned);

    nothing<<<announce("hipLaunchKernel", 41), 1, 0, hipStreamPerThread>>>();
    HIP_OK(hipLaunchKernel_spt(kernel(), announce("hipLaunchKernel_spt", 41), 1, none, 0, nullptr));
    HIP_OK(hipDeviceSynchronize());

    hipStream_t other;
    hipCtx_t other_context;
    HIP_OK(hipStreamDestroy(streams[40]));
    HIP_OK(hipSetDevice(1));
    HIP_OK(hipStreamCreate(&other));
    HIP_OK(hipCtxGetCurrent(&other_context));
    nothing<<<announce("hipLaunchKernel", 42, 1), 1, 0, other>>>();
    nothing<<<announce("hipLaunchKernel", 0, 1), 1>>>();
    std::thread([&] {  // it starts on device 0
        HIP_OK(hipLaunchKernel_spt(kernel(), announce("hipLaunchKernel_spt", 43), 1, none, 0, 0));
        HIP_OK(hipDeviceSynchronize());
        HIP_OK(hipCtxSetCurrent(other_context));
        nothing<<<announce("hipLaunchKernel", 0, 1), 1>>>();
    })
        .join();
    HIP_OK(hipDeviceSynchronize());
    HIP_OK(hipSetDevice(0));
    HIP_OK(hipMemcpyAsync(pinned, gpu, announce_copy("hipMemcpyAsync", 6), hipMemcpyDeviceToHost,
                          streams[6]));
    HIP_OK(hipDeviceSynchronize());
}

// Prints what each call leaves behind: a first call and a later one take different paths.
#define SHOW(call)                                                                      \
    for (int round = 0; round < 2; ++round) {                                           \
        errno = EDOM;                                                                   \
        const int result = (call);                                                      \
        const int error = errno;                                                        \
        printf("%s: %d, errno %d, last %d\n", #call, result, error, hipGetLastError()); \
    }

static void arguments() {
    void* gpu = nullptr;
    hipStream_t stream;
    hipCtx_t context;
    int count = 0;
    HIP_OK(hipMalloc(&gpu, 12345));
    HIP_OK(hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, -1));
    HIP_OK(hipCtxGetCurrent(&context));
    printf("%p\n", gpu);
    SHOW(hipGetDeviceCount(&count));
    SHOW(hipSetDevice(99));
    SHOW(hipSetDevice(0));
    SHOW(hipCtxSetCurrent(context));
    SHOW(hipStreamQuery(stream));
    SHOW(hipDeviceGet(&count, -7));
    SHOW(hipLaunchKernel(kernel(), dim3(2, 3, 4), dim3(5000, 6, 7), nullptr, 88, stream));
    SHOW(hipMemcpy(nullptr, gpu, 16, hipMemcpyDeviceToHost));
    SHOW(hipMemset3DAsync(make_hipPitchedPtr(nullptr, 11, 12, 13), 14, make_hipExtent(1, 2, 3),
                          stream));
    SHOW(hipTexRefSetMipmapLevelClamp(nullptr, 0.5F, 2.25F));
    SHOW(hipCreateChannelDesc(8, 16, 24, 32, hipChannelFormatKindFloat).w);
    SHOW(*hipGetErrorName(hipErrorNotReady));
    SHOW(hipDeviceGetByPCIBusId(&count, "no such bus"));
}

static void profiler_calls() {
    int value = 0;
    HIP_OK(hipGetDeviceCount(&value));
    printf("%d\n", hipProfilerStop());
    hipStream_t stream;
    HIP_OK(hipSetDevice(1));
    HIP_OK(hipStreamCreate(&stream));
    nothing<<<1, 1, 0, stream>>>();
    printf("%d\n", hipProfilerStart());
    nothing<<<2, 1, 0, stream>>>();
    HIP_OK(hipDeviceSynchronize());
}

extern "C" int run(const char* what, const char* code_object) {
    if (what == std::string("launches")) launches(code_object);
    if (what == std::string("arguments")) arguments();
    if (what == std::string("profiler")) profiler_calls();
    return fflush(stdout);
}

int main(int /*argc*/, char** argv) { return run(argv[1], argv[2]); }
