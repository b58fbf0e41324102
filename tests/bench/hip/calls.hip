// bench-hip [paused]: the time that the calling thread spends in HIP and roctx calls.
//
// Each figure is that of the fastest of many short batches, since other work on the machine only
// ever adds time. A launch differs by several percent from one process to the next, so each batch
// is paired with one that goes round the wrappers, through dlsym. With pass_through.cpp loaded,
// that one goes round the HSA plugins too, to a queue that intercepts and does nothing.
#include <dlfcn.h>
#include <hip/hip_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

extern "C" [[gnu::weak]] int roctxRangePushA(const char* name);
extern "C" [[gnu::weak]] int roctxRangePop();
extern "C" [[gnu::weak]] void swap_with_pass_through();

__global__ void nothing() {}

constexpr int batches = 400;
static hipStream_t stream;
static hipStream_t other_stream;

static void change_sides() {
    if (swap_with_pass_through == nullptr) return;
    swap_with_pass_through();
    std::swap(stream, other_stream);
}

static bool make_stream() {
    if (hipStreamCreate(&stream) != hipSuccess) return false;
    nothing<<<1, 1, 0, stream>>>();
    return hipStreamSynchronize(stream) == hipSuccess;
}

template <class... Parameters, class... Arguments>
[[gnu::noinline]] static double batch_ns(int calls, hipError_t (*function)(Parameters...),
                                         const Arguments&... arguments) {
    (void)hipStreamSynchronize(stream);
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) (void)function(arguments...);
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    (void)hipStreamSynchronize(stream);
    return time.count() / calls;
}

template <class Function, class... Arguments>
static void compare(const char* name, int calls, Function* function,
                    const Arguments&... arguments) {
    Dl_info hip;
    dladdr(reinterpret_cast<void*>(hipApiName), &hip);
    auto* direct = reinterpret_cast<Function*>(dlsym(dlopen(hip.dli_fname, RTLD_LAZY), name));
    double least_ns = 1e9;
    std::vector<double> ratios;
    for (int batch = 0; batch < batches; ++batch) {
        const double ns = batch_ns(calls, function, arguments...);
        least_ns = std::min(least_ns, ns);
        change_sides();
        ratios.push_back(ns / batch_ns(calls, direct, arguments...));
        change_sides();
    }
    std::sort(ratios.begin(), ratios.end());
    printf("result %s=%f %s_ratio=%f\n", name, least_ns, name, ratios[batches / 2]);
}

static hipError_t push_and_pop() {
    roctxRangePushA("forward pass");
    roctxRangePop();
    return hipSuccess;
}

int main(int argc, char** /*argv*/) {
    if (!make_stream()) return 1;
    change_sides();
    if (swap_with_pass_through != nullptr && !make_stream()) return 1;
    change_sides();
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
