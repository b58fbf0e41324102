// bench-hip [paused]: the time that the calling thread spends in HIP and roctx calls.
//
// Each figure is that of the fastest of many short batches, since other work on the machine only
// ever adds time. A launch differs by several percent from one process to the next, so each batch
// is paired with one that goes round the wrappers, through dlsym.
#include <dlfcn.h>
#include <hip/hip_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

extern "C" [[gnu::weak]] int roctxRangePushA(const char* name);
extern "C" [[gnu::weak]] int roctxRangePop();

__global__ void nothing() {}

constexpr int batches = 400;
static hipStream_t stream;

template <class... Arguments>
[[gnu::noinline]] static double batch_ns(int calls, hipError_t (*function)(Arguments...),
                                         Arguments... arguments) {
    (void)hipStreamSynchronize(stream);
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) (void)function(arguments...);
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    return time.count() / calls;
}

template <class... Arguments>
static void compare(const char* name, int calls, hipError_t (*function)(Arguments...),
                    Arguments... arguments) {
    Dl_info hip;
    dladdr(reinterpret_cast<void*>(hipApiName), &hip);
    const auto direct =
        reinterpret_cast<decltype(function)>(dlsym(dlopen(hip.dli_fname, RTLD_LAZY), name));
    double ns = 1e9;
    double direct_ns = 1e9;
    for (int batch = 0; batch < batches; ++batch) {
        ns = std::min(ns, batch_ns(calls, function, arguments...));
        direct_ns = std::min(direct_ns, batch_ns(calls, direct, arguments...));
    }
    printf("result %s=%f %s_ratio=%f\n", name, ns, name, ns / direct_ns);
}

static hipError_t push_and_pop() {
    roctxRangePushA("forward pass");
    roctxRangePop();
    return hipSuccess;
}

int main(int argc, char** /*argv*/) {
    if (hipStreamCreate(&stream) != hipSuccess) return 1;
    nothing<<<1, 1, 0, stream>>>();
    if (hipDeviceSynchronize() != hipSuccess) return 1;
    if (argc > 1) (void)hipProfilerStop();

    int device = 0;
    unsigned flags = 0;
    void* none[1] = {};
    compare("hipGetDevice", 500, hipGetDevice, &device);
    compare("hipStreamGetFlags", 500, hipStreamGetFlags, stream, &flags);
    compare("hipLaunchKernel", 16, hipLaunchKernel, reinterpret_cast<const void*>(nothing), dim3(1),
            dim3(1), +none, size_t{0}, stream);
    if (roctxRangePushA == nullptr) return 0;
    double range_ns = 1e9;
    for (int batch = 0; batch < batches; ++batch)
        range_ns = std::min(range_ns, batch_ns(500, push_and_pop));
    printf("result range=%f\n", range_ns);
    return 0;
}
